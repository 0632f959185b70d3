# Grades on macOS and Windows, where nnspec has no sandbox of its own. From the repository's root:
#   docker build -f ci/Dockerfile -t nnspec .
#   docker run --rm -v "$PWD:/class" nnspec grade submissions
FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends libseccomp2 && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md /source/
COPY grader /source/grader
COPY reference /source/reference
COPY spec_tests /source/spec_tests
COPY student_template /source/student_template
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -rf /source
WORKDIR /class
ENTRYPOINT ["nnspec"]
