# Where a subject runs. The launcher is root, so that the subject, under a uid of its own, cannot stop its tracer.
ARG INSTALLER
ARG BASE
FROM ${BASE} AS base

# The launcher's own programs, tied to a private glibc: an `oci:` subject brings libraries that root must never load.
FROM ${INSTALLER} AS trusted
COPY --from=base /opt/toolchain/base/bin/bash /opt/toolchain/base/bin/env /opt/toolchain/base/bin/find \
     /opt/toolchain/base/bin/python3.12 /opt/toolchain/base/bin/strace /opt/toolchain/base/bin/true /trusted/
RUN cd /trusted && mv python3.12 python && home=/opt/toolchain/base && loader=$(patchelf --print-interpreter env) \
 && for program in *; do \
      patchelf --set-interpreter $home/trusted/lib/ld.so "$program" \
      && patchelf --force-rpath --set-rpath $home/trusted/lib:$home/lib "$program" || exit 1; \
    done \
 && mkdir lib && cp "$loader" lib/ld.so && cp $(dpkg --listfiles libc6 | grep -E '/lib[^/]*\.so\.[0-9]+$') lib

FROM ${INSTALLER} AS build
ARG PROOFPOD_CONDA_CHANNEL
COPY components /build/components
RUN python3 /build/conda.py /build/components /opt/toolchain && chmod -R a+rX,go-w /opt/toolchain

FROM ${BASE}
ENV LC_ALL=C
COPY --from=trusted /trusted /opt/toolchain/base/trusted
COPY --from=build /opt/toolchain /opt/toolchain
COPY source /opt/proofpod
