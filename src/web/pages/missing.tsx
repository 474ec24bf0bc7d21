import type { ErrorInfo } from '../../client/index.ts';
import { Header } from '../shell/header.tsx';
import { Problem } from '../ui/problem.tsx';

/** A page whose subject has not loaded, or could not. A stopped server has its own banner. */
export const Missing = ({ title, error }: { title: string; error?: ErrorInfo | null }) => (
  <>
    <Header title={title} />
    <div className="column py-6">{error && error.code !== 'unreachable' && <Problem error={error} />}</div>
  </>
);
