# Build from the repository's root: docker build -f docker/Dockerfile -t isoforge .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
ARG DEBIAN_FRONTEND=noninteractive
WORKDIR /source
COPY Makefile .
COPY server/package/packages.mk server/package/
RUN apt-get update && apt-get install -y --no-install-recommends make \
    && apt-get install -y --no-install-recommends $(make -s print-packages 2>/dev/null)
COPY server server
COPY shaders shaders
RUN make build/bin/isoforged build/bin/isoforge-import
# The packages that hold the libraries which the programs link, whatever they are called on this base.
RUN objdump -p build/bin/* | awk '/NEEDED/ { print "*/" $2 }' | xargs dpkg-query --search \
    | cut -d: -f1 | grep -v -- '-dev$' | sort -u > runtime-packages

FROM ${BASE}
ARG DEBIAN_FRONTEND=noninteractive
COPY --from=build /source/runtime-packages /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends $(cat /tmp/runtime-packages) \
        libegl1 libopengl0 libegl-mesa0 libgl1-mesa-dri ca-certificates curl ffmpeg \
    && rm -rf /var/lib/apt/lists/* /tmp/runtime-packages \
    && useradd --uid 10001 --user-group --home-dir /data isoforge \
    && install -d -o isoforge -g isoforge -m 700 /data

# NVIDIA's container toolkit adds its EGL library to a container that is given a GPU. Without one, EGL passes over it.
RUN echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' \
    > /usr/share/glvnd/egl_vendor.d/10_nvidia.json
# The driver's shader compiler is among the libraries that come with `compute`.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility

COPY --from=build /source/build/bin/ /usr/local/bin/
ENV ISOFORGE_LISTEN=0.0.0.0:8080 ISOFORGE_DATA=/data
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s --start-period=10s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${ISOFORGE_LISTEN##*:}/healthz"
ENTRYPOINT ["isoforged"]
