// Blobs in git's loose format, https://git-scm.com/docs/gitformat-loose, read and written without a run of git for each.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deflateSync, inflateSync } from 'node:zlib';

/** A plan's new objects. They lie in `folder`, so a refused secret never enters the repository. */
export function plannedObjects(folder: string, hash: 'sha1' | 'sha256') {
  mkdirSync(folder, { recursive: true });
  const fileOf = (id: string) => join(folder, id.slice(0, 2), id.slice(2));
  const headerOf = (bytes: Buffer) => Buffer.from(`blob ${bytes.length}\0`);
  const idOf = (bytes: Buffer) => createHash(hash).update(headerOf(bytes)).update(bytes).digest('hex');
  return {
    folder,
    idOf,
    write(bytes: Buffer) {
      const id = idOf(bytes);
      if (existsSync(fileOf(id))) return id;
      mkdirSync(dirname(fileOf(id)), { recursive: true });
      writeFileSync(fileOf(id), deflateSync(Buffer.concat([headerOf(bytes), bytes]), { level: 1 }));
      return id;
    },
    read(id: string) {
      if (!existsSync(fileOf(id))) return null;
      const object = inflateSync(readFileSync(fileOf(id)));
      return object.subarray(object.indexOf(0) + 1);
    },
  };
}
