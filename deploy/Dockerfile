# The debug server as a sidecar. From the repository's root:
#   docker build -f deploy/Dockerfile --target debian -t mcp-discover:debian .
#   docker build -f deploy/Dockerfile --target alpine -t mcp-discover:alpine .
# It loads the app's own runtime libraries, so take the image that has the app's C library.

FROM rust:1-slim-trixie AS debian-build
WORKDIR /source
COPY . .
RUN cargo build --profile shipped --locked

FROM rust:1-alpine AS alpine-build
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY . .
# A static binary cannot load libraries.
RUN RUSTFLAGS="-C target-feature=-crt-static" cargo build --profile shipped --locked

FROM alpine:3.22 AS alpine
RUN apk add --no-cache libgcc libstdc++
COPY --from=alpine-build /source/target/shipped/mcp-discover /usr/local/bin/
# The user of Microsoft's .NET images.
USER 1654:1654
EXPOSE 3001
ENTRYPOINT ["mcp-discover", "debug"]
CMD ["--http", "0.0.0.0:3001"]

FROM debian:trixie-slim AS debian
COPY --from=debian-build /source/target/shipped/mcp-discover /usr/local/bin/
USER 1654:1654
EXPOSE 3001
ENTRYPOINT ["mcp-discover", "debug"]
CMD ["--http", "0.0.0.0:3001"]
