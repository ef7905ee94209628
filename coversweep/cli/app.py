"""The group of commands, and how errors become messages and exit codes."""

import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

import coversweep
from coversweep.tasks.errors import InputError, RunError
from coversweep.tasks.notes import note

_STOPPED = "Stopped. What was finished is stored; run the same command to go on."


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            _leave(f"Error: {error}", 2)
        except RunError as error:
            _leave(f"Error: {error}", 1)
        except MemoryError:
            _leave("Error: this needs more memory than there is. Ask for less, or use fewer workers.", 1)
        except (KeyboardInterrupt, SystemExit) as stop:
            if isinstance(stop, SystemExit) and not (isinstance(stop.code, int) and stop.code > 128):
                raise
            note(_STOPPED if ctx.invoked_subcommand in ("run", "capacity", "reproduce") else "Stopped.")
            os._exit(1)  # a thread may be deep in a kernel, and its result is not wanted


def _leave(message: str, code: int) -> NoReturn:
    note(message)
    sys.exit(code)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
    epilog="\b\nExample:\n  coversweep run sweep.toml\n  coversweep query sweep.zarr f",
)
@click.version_option(coversweep.__version__, prog_name="coversweep")
def main() -> None:
    """Measure what classifiers can separate, against Cover's theorem."""


def command(*examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Add a command whose help ends with examples."""
    return main.command(epilog="\b\nExample:" + "".join(f"\n  {example}" for example in examples))


@command('eval "$(coversweep completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "coversweep", "_COVERSWEEP_COMPLETE", f"{shell}_source")
