/** A project whose server answers with its page.txt. */
export const DEV_SERVER = {
  '.gitignore': '*.listens\n',
  'page.txt': 'start',
  'serve.js': `const [fs, port] = [require('fs'), process.argv[2]];
require('http')
  .createServer((_, response) => response.setHeader('content-type', 'text/plain').end(fs.readFileSync('page.txt')))
  .listen(port, '127.0.0.1', () => fs.writeFileSync(port + '.listens', ''));
`,
};

/** Steps for the scripted agent, which end once the server listens. */
export const serveOn = (port) => [
  { shell: `rm -f ${port}.listens`, silent: true },
  { spawn: `${process.execPath} serve.js ${port}` },
  { waitFor: `${port}.listens` },
];
