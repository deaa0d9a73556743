# Installs toolchain components for the other images. It is never run in a pod.
ARG DEBIAN=debian:bookworm-slim
FROM ${DEBIAN}
RUN apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends ca-certificates patchelf python3 python3-pip \
 && rm -rf /var/lib/apt/lists
ARG PIP_INDEX_URL
COPY requirements.txt /build/
RUN pip install --quiet --no-cache-dir --break-system-packages --requirement /build/requirements.txt
COPY conda.py /build/
