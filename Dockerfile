# Three stages: fetch the toolchain, build the Debian package, and install that package with only
# its run-time dependencies.
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2.9.0

# Debian 12 has neither GCC 16 nor CMake 4.4. They get separate prefixes, because GCC searches its
# own prefix for libraries, and CMake's contains a libuv that is not Debian's.
# GCC's specs file is removed because it adds the prefix to the RPATH of every program.
FROM ${MICROMAMBA} AS toolchain
USER root
RUN micromamba create --yes --quiet --channel conda-forge --prefix /toolchain/gcc \
        gcc_impl_linux-64=16 gxx_impl_linux-64=16 \
    && micromamba create --yes --quiet --channel conda-forge --prefix /toolchain/cmake cmake=4.4 \
    && rm /toolchain/gcc/lib/gcc/*/*/specs \
    && cp "$(command -v micromamba)" /toolchain/

FROM ${BASE} AS build
COPY --from=toolchain /toolchain /toolchain
# --sysroot=/ selects Debian's C library and headers instead of those that come with the compiler.
RUN printf '#!/bin/sh\nexec %s --sysroot=/ "$@"\n' /toolchain/gcc/bin/*-gcc >/usr/local/bin/cc \
    && sed 's/-gcc /-g++ /' /usr/local/bin/cc >/usr/local/bin/c++ \
    && chmod +x /usr/local/bin/cc /usr/local/bin/c++ \
    && ln -s /toolchain/cmake/bin/cmake /toolchain/cmake/bin/cpack /toolchain/micromamba \
        /usr/local/bin/
WORKDIR /src
COPY scripts/common.sh scripts/packages.txt scripts/
RUN bash -c 'source scripts/common.sh && install_packages build package'
COPY . .
# Unlike the other scripts, scripts/bundle fails if a library or the network is unavailable.
RUN scripts/bundle && scripts/package

FROM ${BASE}
COPY --from=build /src/build/rgraph_*.deb /tmp/
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /tmp/rgraph_*.deb \
    && apt-get clean \
    && rm -rf /tmp/rgraph_*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin rgraph \
    && install -d -m 0750 -o rgraph -g rgraph /data

# A numeric id, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /data
VOLUME /data

# Beyond loopback the service starts only with RGRAPH_API_KEYS or RGRAPH_AUTH=gateway.
ENV RGRAPH_LISTEN=0.0.0.0:8080 RGRAPH_DATA_DIR=/data
EXPOSE 8080

HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["rgraphd", "--healthcheck"]
ENTRYPOINT ["rgraphd"]
