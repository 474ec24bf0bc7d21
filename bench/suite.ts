// Runs one suite for main.ts, and sends it the rows.
const [name, scratch] = process.argv.slice(2);
const { measure } = await import(`./suites/${name}.ts`);
for await (const row of measure(scratch)) {
  console.error(`${row.id} ${row.work}: ${row.chimera} (${row.result})`);
  await new Promise((sent) => process.send!(row, sent));
}
