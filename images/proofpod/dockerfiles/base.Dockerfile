# The base toolchain and glibc, and no other program: what a subject finds on the local backend too.
ARG INSTALLER
FROM ${INSTALLER} AS build
ARG PROOFPOD_CONDA_CHANNEL
COPY components /build/components
RUN python3 /build/conda.py /build/components /opt/toolchain \
 && cd /opt/toolchain/base \
 && rm -rf man share/man share/doc share/info share/locale \
 && bin/python -m compileall -q -j0 -x 'site-packages|/test|idlelib|tkinter|lib2to3' lib/python3.?? \
 && chmod -R a+rX,go-w .
RUN mkdir -p /tree/etc /tree/run /tree/usr/lib /tree/usr/lib64 && mkdir -m 700 /tree/root && mkdir -m 1777 /tree/tmp \
 && for file in $(dpkg --listfiles libc6 | grep -E '\.so[.0-9]*$|gconv-modules'); do \
      cp --parents --dereference "$file" /tree; \
    done \
 && cp --parents --recursive /usr/lib/locale/C.utf8 /tree \
 && ln -s /opt/toolchain/base/bin /tree/bin && ln -s /opt/toolchain/base/bin /tree/usr/bin \
 && for name in libgcc_s.so.1 libstdc++.so.6 libz.so.1; do \
      ln -s /opt/toolchain/base/lib/$name /tree/usr/lib && ln -s /opt/toolchain/base/lib/$name /tree/usr/lib64; \
    done \
 && printf 'root:x:0:0::/root:/bin/bash\nproofpod:x:10001:10001::/tmp:/bin/bash\n' >/tree/etc/passwd \
 && printf 'root:x:0:\nproofpod:x:10001:\n' >/tree/etc/group \
 && printf 'passwd: files\ngroup: files\nhosts: files dns\n' >/tree/etc/nsswitch.conf

FROM scratch
COPY --from=build /opt/toolchain /opt/toolchain
COPY --from=build /tree /
ENV PATH=/opt/toolchain/base/bin LANG=C.UTF-8 TZ=UTC
