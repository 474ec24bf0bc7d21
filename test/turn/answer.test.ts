import { expect, test } from 'vitest';
import { chimera, chimeraJson } from '../support/cli.ts';
import { scriptedRun } from '../support/scripted-agent.ts';
import { tempFolder } from '../support/tree.ts';

const MIB = 2 ** 20;

test('a long answer is whole wherever it is read, and masked where its stored parts meet', async () => {
  const secret = 'sk-0123456789abcdef';
  const options = { cwd: tempFolder({ '.env': `API_KEY=${secret}` }) };
  const steps = [
    { say: '😀 \n', repeat: MIB / 4 - 1 },
    { say: secret.slice(0, 4) },
    // This keeps the halves apart in the events.
    { update: { sessionUpdate: 'notice', severity: 'info', title: 'Meanwhile' } },
    { say: secret.slice(4) },
    { say: '😀', repeat: MIB },
  ];
  const whole = `${'😀 \n'.repeat(MIB / 4 - 1)}[masked]${'😀'.repeat(MIB)}`;
  const answers = [
    (await chimeraJson(scriptedRun(steps), options)).json.answer,
    (await chimeraJson(['show'], options)).json.answer,
    (await chimeraJson(['log'], options)).json[0].answer,
    /^Answer +│ ([^]*?)\n\n/m.exec((await chimera(['show'], options)).stdout)[1].replaceAll(/\n +│ /g, '\n'),
  ];
  expect(answers.map((answer) => answer === whole)).toEqual([true, true, true, true]);
});

test('past 32 MiB the answer is cut, and says so', async () => {
  const steps = [{ times: 33, steps: [{ say: 'x', repeat: MIB }] }];
  const { answer } = (await chimeraJson(scriptedRun(steps), { cwd: tempFolder() })).json;
  expect(answer.slice(32 * MIB - 1)).toBe("x\n[The rest is in the turn's events.]");
});
