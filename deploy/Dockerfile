# At the top of the repository: docker build -f deploy/Dockerfile -t cordon:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN deploy/run.sh package

FROM debian:12-slim
# Versions are left open, so that a rebuild takes Debian's security fixes.
RUN --mount=from=build,source=/src/build/package,target=/package \
    apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl /package/*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 7420 -g 7420 -m 0700 /var/lib/cordon /var/lib/cordon-archive
USER 7420:7420
ENV CORDON_LISTEN=0.0.0.0:7420 CORDON_DATA=/var/lib/cordon CORDON_LOG_FORMAT=json
VOLUME /var/lib/cordon
EXPOSE 7420
HEALTHCHECK --interval=5s --timeout=3s CMD ["curl", "-fsS", "http://127.0.0.1:7420/readyz"]
ENTRYPOINT ["cordon"]
CMD ["serve"]
