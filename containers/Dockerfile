# `make image` builds the CPU image, and `make image VARIANT=cuda` the one for NVIDIA GPUs. The context is the checkout.
# Any base with glibc, bash, python3 and its venv module will do.
ARG BASE=python:3.14-slim-trixie
FROM ${BASE}
LABEL org.opencontainers.image.title="SCOIGET" org.opencontainers.image.licenses="MIT"

# The dependencies come first, so that a change to the code rebuilds only a small layer.
ARG VARIANT=cpu
COPY containers/install_dependencies.sh /source/containers/
COPY locks/conda.yml locks/runtime.txt /source/locks/
RUN sh /source/containers/install_dependencies.sh "${VARIANT}" /opt/scoiget
COPY containers/sitecustomize.py /opt/scoiget/lib/python3.14/site-packages/

COPY pyproject.toml README.md LICENSE locks/dev.txt /source/
COPY src /source/src
RUN SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt PIP_CONSTRAINT=/source/dev.txt \
    /opt/scoiget/bin/pip install --quiet --no-cache-dir --no-deps /source && rm -r /source
# Apptainer mounts the user's home, whose Python packages must not replace the locked ones.
ENV PATH=/opt/scoiget/bin:${PATH} PYTHONNOUSERSITE=1 LANG=C.UTF-8
RUN scoiget --version
CMD ["scoiget", "--help"]
