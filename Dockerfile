# Any image with Node 20.19 or later, npm and a shell.
ARG BASE_IMAGE=node:20-bookworm-slim

# Leaves the package and its dependencies in /app. The release and test/kubernetes/run do that outside a container.
FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm pack --silent && sh .ci/unpack.sh millrace-*.tgz /app

FROM ${BASE_IMAGE}
COPY --from=build /app /app
RUN chmod +x /app/dist/broker/cli/millrace.cjs /app/dist/operator/main.js \
  && ln -s /app/dist/broker/cli/millrace.cjs /usr/local/bin/millrace \
  && ln -s /app/dist/operator/main.js /usr/local/bin/millrace-operator \
  && mkdir /data && chown 1000:1000 /data
ENV NODE_ENV=production
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
EXPOSE 4222 6222 8222
ENTRYPOINT ["millrace"]
CMD ["serve", "-a", "0.0.0.0", "-m", "8222", "-sd", "/data/millrace"]
