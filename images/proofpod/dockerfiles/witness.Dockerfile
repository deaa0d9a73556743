# The witness. It is root, with four capabilities, to seal the network and to restore the subject's files.
ARG INSTALLER
ARG BASE
FROM ${INSTALLER} AS build
ARG PIP_INDEX_URL
COPY requirements.txt /build/
RUN pip install --quiet --no-cache-dir --no-compile --only-binary :all: --python-version 3.12 \
      --target /opt/libraries --requirement /build/requirements.txt

FROM ${BASE}
ENV PYTHONPATH=/opt/proofpod:/opt/libraries
COPY --from=build /opt/libraries /opt/libraries
RUN python -m compileall -q -j0 /opt/libraries
COPY source /opt/proofpod
RUN python -m compileall -q /opt/proofpod
