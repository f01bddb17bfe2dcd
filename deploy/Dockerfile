# From the top of the checkout: docker build -f deploy/Dockerfile -t streamspider .
# Add `--target browser` for an image that can render pages.

FROM python:3.13-slim AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/streamspider UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-cache --no-dev --no-install-project
COPY LICENSE README.md setup.py ./
COPY settings settings
COPY streamspider streamspider
RUN uv sync --locked --no-cache --no-dev --no-editable

FROM python:3.13-slim AS base
RUN useradd --uid 10001 --user-group --create-home --home-dir /data streamspider
COPY --from=build /opt/streamspider /opt/streamspider
ENV PATH=/opt/streamspider/bin:$PATH STREAMSPIDER_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["streamspider"]
CMD ["--help"]

# Chromium's sandbox makes namespaces, which Docker's default seccomp profile forbids. Run this with
# `--security-opt seccomp=FILE`, where FILE also allows clone, setns and unshare.
FROM base AS browser
USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        chromium-headless-shell chromium-sandbox fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001
# A browser that is killed leaves orphans, which tini reaps. With -s it does so under `--init` too.
ENTRYPOINT ["tini", "-s", "--", "streamspider"]
# A new ENTRYPOINT clears the inherited CMD.
CMD ["--help"]

# The last stage is the default one.
FROM base
