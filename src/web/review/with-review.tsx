import { X } from 'lucide-react';
import { type ComponentProps, type ReactNode, useEffect } from 'react';
import { focusComposer } from '../composer/composer.tsx';
import { t } from '../i18n/language.ts';
import { showReview } from '../state/route.ts';
import { Button } from '../ui/button.tsx';
import { ErrorBoundary } from '../ui/error-boundary.tsx';
import { lazyPart, PartFailed } from '../ui/lazy-part.tsx';
import { Spinner } from '../ui/badges.tsx';

const Review = lazyPart(() => import('./review.tsx'));

/** Until the review has loaded. In a narrow window it covers the page, so it must be possible to close. */
const Placeholder = ({ children }: { children: ReactNode }) => (
  <>
    <div className="flex h-11 items-center justify-between border-b bg-page pr-2 pl-4 font-semibold">
      {t('review.title')}
      <Button look="quiet" icon={X} label={t('common.close')} onClick={() => showReview(null)} />
    </div>
    {children}
  </>
);

/** A page with the review beside it or, in a narrow window, in its place. */
export function WithReview({
  review,
  children,
}: {
  review: ComponentProps<typeof Review> | null;
  children: ReactNode;
}) {
  const open = !!review;
  useEffect(() => {
    if (!open) focusComposer();
  }, [open]);
  return (
    <div className="relative flex h-full">
      <div className={`@container flex min-w-0 flex-1 flex-col ${open ? '@max-4xl/page:invisible' : ''}`}>
        {children}
      </div>
      {review && (
        <div className="absolute inset-0 bg-side @4xl/page:static @4xl/page:w-[56%] @4xl/page:border-l">
          <ErrorBoundary
            fallback={
              <Placeholder>
                <div className="grid justify-center p-6">
                  <Spinner />
                </div>
              </Placeholder>
            }
            failure={
              <Placeholder>
                <PartFailed />
              </Placeholder>
            }
          >
            <Review key={review.receipt.turn_id} {...review} />
          </ErrorBoundary>
        </div>
      )}
    </div>
  );
}
