FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/coversweep && /opt/coversweep/bin/pip install --no-cache-dir "/source[cluster,s3]"

FROM python:3.13-slim
COPY --from=build /opt/coversweep /opt/coversweep
RUN useradd --create-home --uid 1000 coversweep && install -d -o 1000 -g 1000 -m 700 /keys /work
ENV PATH=/opt/coversweep/bin:$PATH NUMBA_CACHE_DIR=/tmp/kernels MPLCONFIGDIR=/tmp/matplotlib
USER 1000
WORKDIR /work
ENTRYPOINT ["coversweep"]
CMD ["--help"]
