// Tables of config keys and JSON fields, from the zod schemas.
import { z } from 'zod';
import { code, prose, table } from './markdown.js';

function typeOf(schema) {
  if (schema.anyOf) return [...new Set(schema.anyOf.map(typeOf))].join(', ');
  if (schema.enum) return schema.enum.map(code).join(', ');
  if ('const' in schema) return code(schema.const);
  if (schema.$ref) return 'object';
  return [schema.type]
    .flat()
    .map((type) => (type === 'array' ? 'list' : type))
    .join(', ');
}

/** An object whose own fields are all described gets a row for each of them. */
function rowsOf(properties, defaults, prefix = '') {
  return Object.entries(properties).flatMap(([name, field]) => {
    if (field.properties && !field.description) return rowsOf(field.properties, {}, `${prefix}${name}.`);
    const fallback =
      ['string', 'number'].includes(typeof defaults[name]) && `Default: ${code(defaults[name])}.`;
    return [
      [
        code(prefix + name),
        typeOf(field),
        [prose(field.description ?? ''), fallback].filter(Boolean).join(' '),
      ],
    ];
  });
}

/** The fields of `schema`, less those named in `without`. */
export function fieldTable(schema, { heading = 'Field', without = [], defaults = {} } = {}) {
  const shape = Object.fromEntries(Object.entries(schema.shape).filter(([name]) => !without.includes(name)));
  const { properties } = z.toJSONSchema(z.object(shape), { io: 'input' });
  return table([heading, 'Type', 'Meaning'], rowsOf(properties, defaults));
}
