# From the repository's root: docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.0 -t chute .

FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" go build -trimpath -o /image/usr/bin/chute \
      -ldflags "-s -w -X $(go list -m)/internal/cli.linkedVersion=$VERSION" ./cmd/chute
# Zone data is in the binary. A new volume takes its owner from the folder that it is mounted on.
WORKDIR /image
RUN install -D -m 0644 /etc/ssl/certs/ca-certificates.crt etc/ssl/certs/ca-certificates.crt \
 && echo 'chute:x:65532:65532::/var/lib/chute:/sbin/nologin' >etc/passwd \
 && echo 'chute:x:65532:' >etc/group \
 && install -d -m 1777 tmp \
 && install -d -m 0755 etc/chute \
 && install -d -m 0700 -o 65532 -g 65532 var/lib/chute \
 && install -d -m 0770 -o 65532 -g 65532 var/spool/chute

FROM scratch
LABEL org.opencontainers.image.source="https://github.com/chute/chute"
COPY --from=build /image/ /
USER 65532:65532
WORKDIR /etc/chute
ENV PATH=/usr/bin
VOLUME /var/lib/chute
EXPOSE 8420
ENTRYPOINT ["chute"]
CMD ["run"]
