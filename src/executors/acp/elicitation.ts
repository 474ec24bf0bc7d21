// The protocol asks its questions as forms in JSON Schema. These are the two ways between that and Chimera's fields.
import type * as acp from '@agentclientprotocol/sdk';
import type { QuestionField } from '../../contract/question.ts';
import type { QuestionRequest } from '../executor.ts';

interface Choices {
  enum?: string[] | null;
  oneOf?: acp.EnumOption[] | null;
  anyOf?: acp.EnumOption[] | null;
}

type Bound = `${'min' | 'max'}${'imum' | 'Length' | 'Items'}`;

/** Every kind of property in one shape. The SDK has validated it. */
interface Property
  extends
    Choices,
    Partial<Pick<QuestionField, 'title' | 'description' | 'default'>>,
    Partial<Record<Bound, number | null>> {
  type: string;
  items?: Choices;
}

const SCHEMA_TYPES = {
  text: { type: 'string', bounds: 'Length' },
  choice: { type: 'string', bounds: 'Length' },
  choices: { type: 'array', bounds: 'Items' },
  number: { type: 'number', bounds: 'imum' },
  integer: { type: 'integer', bounds: 'imum' },
  boolean: { type: 'boolean', bounds: 'imum' },
} as const;

const optionsOf = ({ enum: values, oneOf, anyOf }: Choices): QuestionField['options'] =>
  (oneOf ?? anyOf)?.map((option) => ({
    value: option.const,
    label: option.title,
    description: option.description ?? null,
  })) ?? (values ?? []).map((value) => ({ value, label: value, description: null }));

/** null for a type that this version does not know. */
function toField(name: string, property: Property, required: boolean): QuestionField | null {
  const options = optionsOf(property.items ?? property);
  const types =
    options.length > 0
      ? (['choice', 'choices'] as const)
      : (['text', 'number', 'integer', 'boolean'] as const);
  const type = types.find((each) => SCHEMA_TYPES[each].type === property.type);
  if (!type) return null;
  const { bounds } = SCHEMA_TYPES[type];
  const { title = null, description = null } = property;
  const [min = null, max = null] = [property[`min${bounds}`], property[`max${bounds}`]];
  return { name, title, description, type, options, required, default: property.default ?? null, min, max };
}

export function toQuestion(request: acp.CreateElicitationRequest): QuestionRequest {
  const schema = request.mode === 'form' ? (request.requestedSchema as acp.ElicitationSchema) : undefined;
  const required = schema?.required ?? [];
  const fields = Object.entries(schema?.properties ?? {}).flatMap(
    ([name, property]) => toField(name, property as Property, required.includes(name)) ?? [],
  );
  const shown = schema && required.every((name) => fields.some((field) => field.name === name));
  return {
    message: request.message,
    fields,
    refusal: shown ? undefined : 'Chimera cannot show this kind of question.',
  };
}

export function toSchema(fields: QuestionField[]): acp.ElicitationSchema {
  const properties = fields.map(({ name, type, options, title, description, default: preset, min, max }) => {
    const { type: schemaType, bounds } = SCHEMA_TYPES[type];
    const offered = options.map(({ value, label, description }) => ({
      const: value,
      title: label,
      description,
    }));
    const property = {
      title,
      description,
      default: preset,
      type: schemaType,
      [`min${bounds}`]: min,
      [`max${bounds}`]: max,
      oneOf: type === 'choice' ? offered : null,
      items: type === 'choices' ? { anyOf: offered } : null,
    };
    return [name, Object.fromEntries(Object.entries(property).filter(([, value]) => value !== null))];
  });
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  return { type: 'object', properties: Object.fromEntries(properties), required };
}
