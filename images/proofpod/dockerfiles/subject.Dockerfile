# Where a subject runs. The launcher is root, so that the subject, under a uid of its own, cannot stop its tracer.
ARG INSTALLER
ARG BASE
FROM ${INSTALLER} AS build
ARG PROOFPOD_CONDA_CHANNEL
COPY components /build/components
RUN python3 /build/conda.py /build/components /opt/toolchain && chmod -R a+rX,go-w /opt/toolchain

FROM ${BASE}
COPY --from=build /opt/toolchain /opt/toolchain
COPY source /opt/proofpod
