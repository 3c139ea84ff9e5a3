# From the project's root: docker build -f deploy/Dockerfile -t threadcrew .
FROM python:3.12-slim-bookworm AS build
# `sandbox` adds pandas and matplotlib for the code tools; `local` adds the local model.
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/threadcrew \
 && /opt/threadcrew/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.12-slim-bookworm
# Code tools need `bubblewrap` here, and a container that may make user namespaces. See docs/operation.md.
ARG PACKAGES=""
RUN apt-get update \
 && apt-get install -y --no-install-recommends fonts-dejavu-core $PACKAGES \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home --home-dir /var/lib/threadcrew threadcrew
COPY --from=build /opt/threadcrew /opt/threadcrew
ENV PATH="/opt/threadcrew/bin:$PATH" \
    THREADCREW_CONFIG=/etc/threadcrew/threadcrew.yaml \
    THREADCREW_HOME=/var/lib/threadcrew
USER 10001
WORKDIR /var/lib/threadcrew
VOLUME /var/lib/threadcrew
EXPOSE 8790
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8790/api/v1/ping')"]
ENTRYPOINT ["threadcrew"]
CMD ["serve", "--port", "8790"]
