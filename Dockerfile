# The image holds PyAV's wheel, which bundles x264 under the GPL. Mind that if you distribute it.
FROM python:3.13-slim
WORKDIR /tmp/source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir -c requirements.lock . && install -d -o 1000 -g 1000 /data
USER 1000:1000
WORKDIR /data
ENV HOME=/data XDG_CACHE_HOME=/data/cache MALLOC_ARENA_MAX=2
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/healthz')"]
ENTRYPOINT ["betimes"]
CMD ["watch", "site.toml"]
