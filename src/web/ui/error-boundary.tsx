import { Component, type ReactNode, Suspense } from 'react';

interface Props {
  fallback: ReactNode;
  /** Shown in place of `fallback` once the part has failed. */
  failure?: ReactNode;
  children: ReactNode;
}

/** Shows `fallback` while a part loads, and if it cannot load or draw: one bad patch must not blank the screen. */
export class ErrorBoundary extends Component<Props> {
  override state = { failed: false };

  static getDerivedStateFromError = () => ({ failed: true });

  override render() {
    const { fallback, failure = fallback, children } = this.props;
    return this.state.failed ? failure : <Suspense fallback={fallback}>{children}</Suspense>;
  }
}
