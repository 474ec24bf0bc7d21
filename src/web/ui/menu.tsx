import { Menu } from '@base-ui/react/menu';
import { Check, ChevronDown, Ellipsis, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './button.tsx';

function Popup({ align, children }: { align: 'start' | 'end'; children: ReactNode }) {
  return (
    <Menu.Portal>
      <Menu.Positioner sideOffset={4} align={align}>
        <Menu.Popup className="floating max-h-[min(26rem,var(--available-height))] max-w-[min(24rem,var(--available-width))] min-w-44 overflow-y-auto p-1">
          {children}
        </Menu.Popup>
      </Menu.Positioner>
    </Menu.Portal>
  );
}

interface PickerProps<Id extends string> {
  label: string;
  icon?: LucideIcon;
  value: Id | null | undefined;
  choices: readonly { id: Id; name: string; description?: string | null; disabled?: boolean }[];
  /** What is shown while there is no value. */
  unset?: string;
  onChange(id: Id): void;
  iconOnly?: boolean;
}

export function Picker<Id extends string>({
  label,
  icon,
  value,
  choices,
  unset = label,
  onChange,
  iconOnly,
}: PickerProps<Id>) {
  const shown = choices.find((choice) => choice.id === value)?.name ?? value ?? unset;
  return (
    <Menu.Root>
      <Menu.Trigger
        render={
          <Button
            look="quiet"
            icon={icon}
            label={`${label}: ${shown}`}
            className={iconOnly ? '' : 'min-w-7 shrink! px-1.5! @md:@max-xl:*:first:hidden'}
          />
        }
      >
        {!iconOnly && (
          <>
            <span className="max-w-40 truncate text-xs @max-md:hidden">{shown}</span>
            <ChevronDown className="-ml-0.5 size-3!" />
          </>
        )}
      </Menu.Trigger>
      <Popup align="start">
        <Menu.RadioGroup value={value ?? ''} onValueChange={(id) => onChange(id as Id)}>
          <Menu.GroupLabel className="caption px-2 py-1">{label}</Menu.GroupLabel>
          {choices.map(({ id, name, description, disabled }) => (
            <Menu.RadioItem
              key={id}
              value={id}
              disabled={disabled}
              closeOnClick
              className="option data-disabled:cursor-default data-disabled:text-soft"
            >
              <div className="min-w-0 flex-1">
                {name}
                {description && <p className="text-xs text-soft">{description}</p>}
              </div>
              <Check className={id === value ? 'text-accent' : 'invisible'} />
            </Menu.RadioItem>
          ))}
        </Menu.RadioGroup>
      </Popup>
    </Menu.Root>
  );
}

interface Action {
  name: string;
  icon: LucideIcon;
  run(): void;
  disabled?: boolean;
}

/** A header's buttons. Where it is narrow, only their icons show. */
export const ActionButtons = ({ actions }: { actions: Action[] }) =>
  actions.map(({ name, icon, run }) => (
    <Button key={name} look="quiet" icon={icon} label={name} className="@max-3xl:px-1.75" onClick={run}>
      <span className="@max-3xl:hidden">{name}</span>
    </Button>
  ));

export function ActionMenu({ label, actions }: { label: string; actions: (Action | false)[] }) {
  return (
    <Menu.Root>
      <Menu.Trigger render={<Button look="quiet" icon={Ellipsis} label={label} />} />
      <Popup align="end">
        {actions
          .filter((action) => action !== false)
          .map(({ name, icon: Icon, run, disabled }) => (
            <Menu.Item
              key={name}
              onClick={run}
              disabled={disabled}
              className="option data-disabled:cursor-default data-disabled:opacity-45"
            >
              <Icon className="text-soft" />
              {name}
            </Menu.Item>
          ))}
      </Popup>
    </Menu.Root>
  );
}
