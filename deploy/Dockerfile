# From the repository's root: docker build -f deploy/Dockerfile -t bigkpca:0.2.0 .
FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE /source/
COPY bigkpca /source/bigkpca
COPY jobs /source/jobs
RUN pip install --no-cache-dir "/source[s3]" && useradd --uid 1000 bigkpca
ENV BIGKPCA_CACHE=/tmp/bigkpca
USER 1000
WORKDIR /data
CMD ["bigkpca", "--help"]
