import { once } from 'node:events';
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  realpathSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { quoteArgument } from '../platform/argv.ts';
import { findIn } from '../platform/find-program.ts';
import { entryFile, isInside } from '../platform/paths.ts';
import { ifPresent } from '../platform/real-path.ts';
import { fieldsOf, type Message } from './agents/agent-ui.ts';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const MAX_CONNECTIONS = 64;
/** A socket's whole path may have about a hundred bytes. */
const LONGEST_PARENT = 70;

/** `gone` aborts if the hook ends before it has its reply. */
type Handler = (message: Message, gone: AbortSignal) => Promise<object>;

/** The socket on which Chimera hears one UI's hooks, in a private folder that also holds their files. */
export class HookServer implements Disposable {
  readonly folder: string;
  readonly socket: string;
  readonly #resources = new DisposableStack();
  readonly #server = createServer({ requestTimeout: 0 });

  constructor(workspace: string) {
    const isWindows = process.platform === 'win32';
    const usual = realpathSync(tmpdir());
    const suits = isWindows || (usual.length <= LONGEST_PARENT && !isInside(workspace, usual));
    this.folder = mkdtempSync(join(suits ? usual : realpathSync('/tmp'), 'chimera-hooks-'));
    this.socket = isWindows ? `\\\\.\\pipe\\${basename(this.folder)}` : join(this.folder, 'socket');
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  /** The shell command of a hook. curl starts five times faster than Node. */
  get command() {
    const curl = process.platform !== 'win32' && findIn(['/usr/bin', '/bin'], 'curl');
    const options = ['-q', '-s', '--noproxy', 'localhost', '-H', 'Expect:', '--data-binary', '@-'];
    const argv = curl
      ? [curl, ...options, '--unix-socket', this.socket, 'http://localhost/']
      : [process.execPath, entryFile('terminals/hook-client.entry.ts'), this.socket];
    return argv.map(quoteArgument).join(' ');
  }

  write(files: Record<string, string>) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(this.folder, name)), { recursive: true });
      writeFileSync(join(this.folder, name), text);
    }
  }

  /** Makes a file, and gives a way to change it. That never goes by name, which some sandboxes let the agent replace. */
  signalFile(name: string): () => void {
    const file = this.#resources.adopt(openSync(join(this.folder, name), 'wx'), closeSync);
    return () => void (this.#resources.disposed || ifPresent(() => writeSync(file, String(Date.now()), 0)));
  }

  async listen(handle: Handler) {
    this.#server.on('request', (request, response) => {
      answer(request, response, handle).catch(() => response.writeHead(400).end('{}'));
    });
    await once(this.#server.listen(this.socket), 'listening');
  }

  [Symbol.dispose]() {
    this.#resources.dispose();
    this.#server.close().closeAllConnections();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

async function answer(request: IncomingMessage, response: ServerResponse, handle: Handler) {
  const gone = new AbortController();
  response.on('close', () => response.writableEnded || gone.abort());
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) if ((bytes += chunk.length) <= MAX_MESSAGE_BYTES) chunks.push(chunk);
  if (bytes > MAX_MESSAGE_BYTES) throw new RangeError('The message is too large.');
  const message = fieldsOf(JSON.parse(Buffer.concat(chunks).toString()));
  response.end(JSON.stringify(await handle(message, gone.signal)));
}
