import { Readable } from "node:stream";
import * as z from "zod";
import { workspaceSpec } from "../../protocol/issue.ts";
import { chunk, parcelRequest } from "../../protocol/parcel.ts";
import { loadIssueView } from "../../store/issues/views.ts";
import { receiveChunk, sendParcel, shelved } from "../fleet/objects.ts";
import { type Route, route } from "./route.ts";

const { storeId } = workspaceSpec.shape;

export const objectRoutes: Route[] = [
  route({
    method: "get",
    path: "/objects",
    summary: "The commits of a repository that a sender may leave out",
    input: z.object({ storeId }),
    handle: (call) => shelved(call, { companyId: call.companyId, ...call.input }),
  }),
  route({
    method: "post",
    path: "/objects",
    summary: "Send one chunk of a parcel of git objects. The last has the parcel verified and stored",
    input: z.strictObject({ storeId, chunk }),
    handle: ({ input: { storeId, chunk }, ...call }) =>
      receiveChunk(call, { companyId: call.companyId, storeId }, chunk).then(() => ({})),
  }),
  route({
    method: "post",
    path: "/issues/:id/objects",
    summary: "A parcel with what the caller lacks of an issue's commits",
    needs: "viewer",
    input: parcelRequest,
    produces: "application/octet-stream",
    async handle(call) {
      const { db, companyId, id, input, http } = call;
      const { storeId } = (await loadIssueView(db, companyId, id)).spec.workspace;
      const parcel = Readable.from(await sendParcel(call, { companyId, storeId }, input));
      return http.body(Readable.toWeb(parcel) as ReadableStream, 200, { "content-type": "application/octet-stream" });
    },
  }),
];
