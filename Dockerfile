ARG BUILD_IMAGE=docker.io/mambaorg/micromamba:2-debian12-slim
ARG RUNTIME_IMAGE=docker.io/library/debian:12-slim

# Debian's gRPC lacks the fixes for several denials of service, so this builds on conda-forge's.
FROM ${BUILD_IMAGE} AS build
USER root
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
ARG CONDA_PREFIX=/opt/toolchain
WORKDIR /src
COPY tools/conda/build.yml /tmp/
RUN micromamba create --yes --quiet --override-channels --channel conda-forge \
      --prefix "$CONDA_PREFIX" --file /tmp/build.yml

# ccache pays off where the builder mounts a volume at /ccache.
ENV PATH=$CONDA_PREFIX/bin:$PATH CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=/ccache \
    CCACHE_BASEDIR=/src CCACHE_NOHASHDIR=1 CCACHE_COMPILERCHECK=content
COPY . .
# The server reads no file format but JPEG and PNG, so the libraries of the others stay out.
RUN cmake --preset conda -DREAXIS_BUILD_TESTS=OFF -DCMAKE_INSTALL_RPATH='$ORIGIN/../lib' \
      -DREAXIS_WITH_{BLOSC,DEFLATE,HDF5,TIFF,ZSTD}=OFF \
 && cmake --build build-conda --parallel "$(nproc)" \
 && cmake --install build-conda --component programs --prefix /opt/reaxis --strip

# Only the libraries that the programs load go into the image.
RUN mkdir /opt/reaxis/lib \
 && ldd build-conda/bin/reaxis build-conda/bin/reaxis-server \
    | grep -o "$CONDA_PREFIX/[^ ]*" | sort -u | xargs cp --update --target-directory /opt/reaxis/lib \
 && strip --strip-debug /opt/reaxis/lib/libstdc++* /opt/reaxis/lib/libgcc* \
 && micromamba list --prefix "$CONDA_PREFIX" >/opt/reaxis/built-with.txt \
 && cp "$CONDA_PREFIX/ssl/cacert.pem" /tmp/roots.pem

FROM ${RUNTIME_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin reaxis \
 && install -d -o reaxis -g reaxis /spill
COPY --from=build /opt/reaxis /opt/reaxis
COPY --from=build /tmp/roots.pem /etc/ssl/certs/ca-certificates.crt
ENV PATH=/opt/reaxis/bin:/usr/local/bin:/usr/bin:/bin \
    REAXIS_LISTEN=0.0.0.0:50051 \
    REAXIS_SPILL_DIR=/spill
# A number, so that Kubernetes can see that it is not root.
USER 10001:10001
VOLUME /spill
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s \
  CMD ["reaxis", "status", "--server", "127.0.0.1:50051"]
ENTRYPOINT ["reaxis-server"]
