"""A 64-byte vector for compiled code: 8 float64 or 16 float32 lanes.

Rows here hold 2 to 500 numbers, too few for loops that a compiler vectorises by itself. Explicit vectors also fix
the order of every sum without `fastmath`. LLVM splits them on CPUs with narrower registers.

Vectors take + − * / with each other or with a number. A comparison gives an integer with one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Vector: TypeAlias = Any
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lane: Any) -> None:
        self.lane = lane
        self.llvm = ir.VectorType(ir.DoubleType() if lane.bitwidth == 64 else ir.FloatType(), 512 // lane.bitwidth)
        super().__init__(f"Vector({lane})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


class _Emitter:
    """LLVM's instruction builder, with the arguments of one operation."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.context, self.ir, self.kinds, self.values = context, builder, kinds, values

    def vector(self, position: int, kind: _VectorType) -> Any:
        """An argument as a vector; a number fills every lane."""
        if isinstance(self.kinds[position], _VectorType):
            return self.values[position]
        number = self.context.cast(self.ir, self.values[position], self.kinds[position], kind.lane)
        first = self.ir.insert_element(ir.Constant(kind.llvm, None), number, _I32(0))
        return self.shuffle(first, [0] * kind.llvm.count)

    def shuffle(self, vector: Any, lanes: list[int]) -> Any:
        return self.ir.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))

    def address(self, kind: _VectorType) -> Any:
        """Where `array[index]` lies, for the first two arguments."""
        array, index = self.kinds[:2]
        many = isinstance(index, types.BaseTuple)
        parts = (
            zip(cgutils.unpack_tuple(self.ir, self.values[1]), index, strict=True)
            if many
            else [(self.values[1], index)]
        )
        indices = [self.context.cast(self.ir, value, given, types.intp) for value, given in parts]
        fields = self.context.make_array(array)(self.context, self.ir, self.values[0])
        item = cgutils.get_item_pointer(self.context, self.ir, array, fields, indices)
        return self.ir.bitcast(item, kind.llvm.as_pointer())

    def mask(self, position: int, kind: _VectorType) -> Any:
        bits = self.context.cast(self.ir, self.values[position], self.kinds[position], types.int64)
        lanes = kind.llvm.count
        return self.ir.bitcast(self.ir.trunc(bits, ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes))

    def call(self, name: str, returns: Any, *values: Any) -> Any:
        signature = ir.FunctionType(returns, [value.type for value in values])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, name), values)

    def larger(self, a: Any, b: Any) -> Any:
        return self.ir.select(self.ir.fcmp_ordered(">", a, b), a, b)

    def fold(self, combine: Callable[[Any, Any], Any]) -> Any:
        vector = self.values[0]
        while half := vector.type.count // 2:
            vector = combine(self.shuffle(vector, [*range(half)]), self.shuffle(vector, [*range(half, 2 * half)]))
        return self.ir.extract_element(vector, _I32(0))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _emit(returns: Any, kinds: tuple[Any, ...], body: Callable[[_Emitter], Any]) -> Any:
    return returns(*kinds), lambda context, builder, _, values: body(_Emitter(context, builder, kinds, values))


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _suffix(kind: _VectorType) -> str:
    return f"v{kind.llvm.count}f{kind.lane.bitwidth}"


@_operation
def splat(_: Any, number: Any) -> Any:
    """The float in every lane."""
    kind = _VectorType(number)
    return _emit(kind, (number,), lambda e: e.vector(0, kind))


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`."""
    kind = _VectorType(array.dtype)
    return _emit(kind, (array, index), lambda e: e.ir.load(e.address(kind), align=4))


@_operation
def load_some(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Like `load`, but it reads only the lanes whose bit is set, and gives 0 in the rest."""
    kind = _VectorType(array.dtype)
    name, zero = f"llvm.masked.load.{_suffix(kind)}.p0", ir.Constant(kind.llvm, None)
    return _emit(
        kind, (array, index, lanes), lambda e: e.call(name, kind.llvm, e.address(kind), _I32(4), e.mask(2, kind), zero)
    )


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def body(e: _Emitter) -> Any:
        e.ir.store(e.values[2], e.address(vector), align=4)
        return e.context.get_dummy_value()

    return _emit(types.none, (array, index, vector), body)


@_operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the CPU can."""
    kind = _vector_among(a, b, c)
    name = f"llvm.fmuladd.{_suffix(kind)}"
    return _emit(kind, (a, b, c), lambda e: e.call(name, kind.llvm, *(e.vector(i, kind) for i in range(3))))


@_operation
def magnitude(_: Any, a: Any) -> Any:
    return _emit(a, (a,), lambda e: e.call(f"llvm.fabs.{_suffix(a)}", a.llvm, e.values[0]))


@_operation
def larger(_: Any, a: Any, b: Any) -> Any:
    """Lane by lane, the larger; b where either is NaN."""
    kind = _vector_among(a, b)
    return _emit(kind, (a, b), lambda e: e.larger(e.vector(0, kind), e.vector(1, kind)))


@_operation
def select(_: Any, lanes: Any, a: Any, b: Any) -> Any:
    """a in the lanes whose bit is set, b in the rest."""
    kind = _vector_among(a, b)
    return _emit(kind, (lanes, a, b), lambda e: e.ir.select(e.mask(0, kind), e.vector(1, kind), e.vector(2, kind)))


@_operation
def total(_: Any, a: Any) -> Any:
    return _emit(a.lane, (a,), lambda e: e.fold(e.ir.fadd))


@_operation
def largest(_: Any, a: Any) -> Any:
    return _emit(a.lane, (a,), lambda e: e.fold(e.larger))


@_operation
def bits_to_exponent(_: Any, a: Any) -> Any:
    """Shift the low bits of each float64 into its exponent field."""
    whole = ir.VectorType(_I64, 8)
    shift = ir.Constant(whole, [52] * 8)
    return _emit(a, (a,), lambda e: e.ir.bitcast(e.ir.shl(e.ir.bitcast(e.values[0], whole), shift), a.llvm))


@_operation
def first_lane(_: Any, lanes: Any) -> Any:
    """The position of the lowest set bit."""
    return _emit(types.int64, (types.int64,), lambda e: e.ir.cttz(e.values[0], ir.IntType(1)(0)))


def _define(symbol: Any, instruction: str) -> None:
    @_operation
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = _vector_among(a, b)
        if instruction.isalpha():
            return _emit(kind, (a, b), lambda e: getattr(e.ir, instruction)(e.vector(0, kind), e.vector(1, kind)))

        def compare(e: _Emitter) -> Any:
            lanes = e.ir.fcmp_ordered(instruction, e.vector(0, kind), e.vector(1, kind))
            return e.ir.zext(e.ir.bitcast(lanes, ir.IntType(kind.llvm.count)), _I64)

        return _emit(types.int64, (a, b), compare)

    overload(symbol, jit_options={"forceinline": True, "_nrt": False})(
        lambda a, b: (lambda a, b: apply(a, b)) if _vector_among(a, b) else None
    )


for _symbol, _instruction in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
    operator.gt: ">",
    operator.ge: ">=",
    operator.lt: "<",
    operator.le: "<=",
}.items():
    _define(_symbol, _instruction)
