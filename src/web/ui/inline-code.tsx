/** Text in which backticks mark code. */
export const InlineCode = ({ text }: { text: string }) =>
  text.split(/`([^`\n]+)`/).map((part, index) =>
    index % 2 ? (
      <code key={index} className="text-xs text-ink select-all">
        {part}
      </code>
    ) : (
      part
    ),
  );
