import { Check, EyeOff, FlaskConical, PackageOpen, Shuffle } from 'lucide-react';
import type { Verdict } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { reloadConversation } from '../state/conversation.ts';
import { Button } from '../ui/button.tsx';
import { Output } from '../ui/output.tsx';
import { reportFailure } from '../ui/toast.tsx';
import { Findings } from './findings.tsx';

/** What a verdict says beside its state. With `turnId`, its outdated tests can be accepted here. */
export function Evidence({ verdict, turnId }: { verdict: Verdict; turnId?: string }) {
  const { tampering, tests_changed = [], new_tests = [], unchecked = [], flaky = [] } = verdict;
  const flagged = new Set(tampering.map(({ path }) => path));
  const proving = new_tests.filter(({ before }) => before === 'failed').map(({ name }) => name);
  return (
    <>
      <Findings icon={FlaskConical} tone="warn" title={t('verdict.tampering')} items={tampering}>
        {verdict.tests_diff && <Output text={verdict.tests_diff} className="mt-2 rounded-md border" />}
        {turnId && verdict.outdated_tests && (
          <Button
            icon={Check}
            className="mt-2"
            onClick={() => api.accept(turnId).then(reloadConversation, reportFailure)}
          >
            {t('verdict.accept')}
          </Button>
        )}
      </Findings>
      <Findings icon={PackageOpen} tone="warn" title={t('verdict.unchecked')} items={unchecked} />
      <Findings icon={EyeOff} tone="warn" title={t('verdict.unread')} items={verdict.unread ?? []} />
      <Findings icon={Shuffle} tone="warn" title={t('verdict.flaky')} items={flaky} />
      <Findings icon={FlaskConical} title={t('verdict.newTests')} items={proving} />
      <Findings
        icon={FlaskConical}
        title={t('verdict.testsChanged')}
        items={tests_changed.filter((path) => !flagged.has(path))}
      />
    </>
  );
}
