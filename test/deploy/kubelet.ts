// Stands in for the kubelet and the Service: starts admitted Pods as processes, each on a loopback address of its own.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { writeFiles } from "../support/world.ts";
import { startContainer } from "./containers.ts";

const decoded = ({ data }) => Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));

export class Kubelet {
  pods = [];

  constructor(world, get) {
    Object.assign(this, { world, get });
  }

  /** Sends each connection to the next ready Pod that the Service selects. */
  async serve({ metadata, spec }) {
    const isSelected = ({ labels }) => Object.entries(spec.selector).every(([key, value]) => labels[key] === value);
    let turn = 0;
    const proxy = createServer({ pauseOnConnect: true }, async (client) => {
      client.on("error", () => {});
      const ready = [];
      for (const pod of this.pods.filter(isSelected)) if (await pod.probe("readiness")) ready.push(pod);
      const pod = ready[turn++ % ready.length];
      if (!pod) return client.destroy();
      const server = connect(pod.port(spec.ports[0].targetPort), pod.host).on("error", () => client.destroy());
      client.pipe(server).pipe(client);
      client.on("close", () => server.destroy());
    }).listen(0, "127.0.0.1");
    await once(proxy, "listening");
    onTestFinished(() => void proxy.close());
    this.service = { [`${metadata.name}.${metadata.namespace}.svc`]: `localhost:${proxy.address().port}` };
    return `https://localhost:${proxy.address().port}`;
  }

  async #variables(container, fields) {
    const variables = {};
    for (const { secretRef } of container.envFrom)
      Object.assign(variables, decoded(await this.get("secret", secretRef.name)));
    for (const { name, value, valueFrom: { fieldRef, configMapKeyRef: ref } = {} } of container.env)
      variables[name] = ref
        ? (await this.get("configmap", ref.name)).data[ref.key]
        : (value ?? fields[fieldRef.fieldPath]);
    return variables;
  }

  /** A claim's folder outlives its Pod, and no other does. */
  async #mounts(container, volumes) {
    const places = {};
    for (const { name, mountPath } of container.volumeMounts.filter(({ mountPath }) => mountPath !== "/tmp")) {
      const { secret, persistentVolumeClaim } = volumes.find((volume) => volume.name === name);
      places[mountPath] = join(this.world.root, persistentVolumeClaim?.claimName ?? crypto.randomUUID());
      mkdirSync(places[mountPath], { recursive: true });
      const files = secret ? decoded(await this.get("secret", secret.secretName)) : {};
      const chosen = secret?.items?.map(({ key, path }) => [path, files[key]]);
      writeFiles(places[mountPath], chosen ? Object.fromEntries(chosen) : files);
    }
    return places;
  }

  async start({ metadata, spec }, overrides = {}) {
    const [container] = spec.containers;
    const host = `127.${randomInt(1, 255)}.${randomInt(255)}.${randomInt(1, 255)}`;
    const variables = await this.#variables(container, { "status.podIP": host, "metadata.name": metadata.name });
    const args = container.args.map((text) => text.replace(/\$\((\w+)\)/g, (_, name) => variables[name]));
    const places = { ...(await this.#mounts(container, spec.volumes)), ...this.service };
    const port = (name) => container.ports.find((each) => each.name === name).containerPort;
    // Like the kubelet, a probe does not check the certificate.
    const probe = (kind) =>
      new Promise((resolve) => {
        const { scheme, path, port: name } = container[`${kind}Probe`].httpGet;
        const options = { host, path, port: port(name), agent: false, rejectUnauthorized: false };
        (scheme === "HTTPS" ? https : http)
          .get(options, (response) => resolve(response.resume().statusCode === 200))
          .on("error", () => resolve(false));
      });
    const process = startContainer(this.world, args, { ...variables, ...overrides }, places);
    const pod = Object.assign(process, { labels: metadata.labels, host, port, probe });
    this.pods.push(pod);
    return pod;
  }
}
