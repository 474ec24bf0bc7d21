/** A step of the scripted agent: it asks, then says the answer as JSON. */
export const questionStep = (message, properties, required) => ({
  request: 'elicitation/create',
  params: { mode: 'form', message, requestedSchema: { type: 'object', properties, required } },
});

export const DATABASE = {
  type: 'string',
  title: 'Database',
  oneOf: [
    { const: 'pg', title: 'Postgres', description: 'A server' },
    { const: 'lite', title: 'SQLite', description: 'One file' },
  ],
};

/** One field of each type. */
export const EVERY_FIELD = {
  database: DATABASE,
  extras: {
    type: 'array',
    title: 'Extras',
    items: { type: 'string', enum: ['Backups', 'Replicas', 'Logs'] },
  },
  name: { type: 'string', title: 'Name' },
  port: { type: 'integer', title: 'Port', minimum: 1024 },
  seed: { type: 'boolean', title: 'Seed it' },
};

export const EVERY_VALUE = {
  database: 'lite',
  extras: ['Backups', 'Logs'],
  name: 'shop',
  port: 5000,
  seed: false,
};
