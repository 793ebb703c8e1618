FROM python:3.12-slim

# For Tyran's tracking checks.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md /src/
COPY memory_doctor /src/memory_doctor
COPY repair_executor /src/repair_executor
COPY gateway /src/gateway
RUN pip install --no-cache-dir -c /src/constraints.txt /src && rm -rf /src

# The image has none of the hosts' programs. Any user id may make its state folder in the volume.
ENV MEMORY_DOCTOR_CHECK_PROGRAMS=false MEMORY_DOCTOR_STATE_DIR=/var/lib/memory-doctor/state
RUN mkdir -m 1777 /var/lib/memory-doctor

USER 65534:65534
EXPOSE 8787
HEALTHCHECK --interval=30s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/healthz', timeout=4)"]
ENTRYPOINT ["memory-doctor"]
CMD ["serve", "--host", "0.0.0.0"]
