# From the repository's root: docker build -f deploy/Dockerfile -t phototrace .
# One image for `phototrace serve` alone and for the nodes of a KubeRay cluster. torch's Linux wheel brings CUDA.
FROM python:3.14-slim-trixie

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/source pip install --no-cache-dir '/source[all]'

RUN useradd --create-home --uid 1000 phototrace && install --directory --owner phototrace /data
USER phototrace
WORKDIR /home/phototrace
ENV PHOTOTRACE_HOME=/data/home HF_HOME=/data/huggingface RAY_USAGE_STATS_ENABLED=0
# Where GKE mounts its NVIDIA driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin
VOLUME /data

EXPOSE 8000
# Refuses to start without PHOTOTRACE_TOKEN.
CMD ["phototrace", "serve", "--host", "0.0.0.0", "--port", "8000"]
