# A Prefect worker with vmflow in it. docs/prefect.md says how to run it in Kubernetes.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/vmflow \
    && /opt/vmflow/bin/pip install --no-cache-dir --constraint /source/requirements-dev.txt /source

FROM python:3.11-slim
# git reads the pipelines that are published with --git. tini reaps what their processes leave behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home vmflow
COPY --from=build /opt/vmflow /opt/vmflow
# The SSH client wants a user name, which a user id that the cluster has chosen does not have.
ENV PATH=/opt/vmflow/bin:$PATH USER=vmflow PREFECT_HOME=/tmp/prefect PYTHONUNBUFFERED=1
USER 10001
WORKDIR /tmp
ENTRYPOINT ["tini", "--"]
CMD ["vmflow", "worker"]
