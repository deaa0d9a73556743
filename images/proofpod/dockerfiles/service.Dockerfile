# The `proofpod` command, for the API and its workers, with the Temporal CLI.
ARG INSTALLER
ARG BASE
FROM ${INSTALLER} AS build
ARG PROOFPOD_CONDA_CHANNEL
COPY components /build/components
RUN python3 /build/conda.py /build/components /opt/toolchain && chmod -R a+rX,go-w /opt/toolchain
ARG PIP_INDEX_URL
COPY requirements.txt /build/
RUN pip install --quiet --no-cache-dir --no-compile --only-binary :all: --python-version 3.12 \
      --target /opt/libraries --requirement /build/requirements.txt

FROM ${BASE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/toolchain /opt/toolchain
COPY --from=build /opt/libraries /opt/libraries
RUN python -m compileall -qq -j0 /opt/libraries; chmod 1777 /tmp && install -d -o 10001 -g 10001 /var/lib/proofpod \
 && printf '#!/bin/sh\nexec python -P -m proofpod.cli "$@"\n' >/bin/proofpod && chmod 755 /bin/proofpod
ENV PATH=/opt/toolchain/base/bin:/opt/toolchain/temporal/bin PYTHONPATH=/opt/proofpod:/opt/libraries \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt HOME=/tmp \
    PROOFPOD_HOME=/var/lib/proofpod/home PROOFPOD_CACHE=/var/lib/proofpod/cache
COPY source /opt/proofpod
RUN python -m compileall -q /opt/proofpod
USER 10001:10001
ENTRYPOINT ["proofpod"]
