import { useEffect } from "react";

export const SHORTCUTS = [
  ["c", "New issue"],
  ["n", "New chat"],
  ["i", "Inbox"],
  ["o", "Operations"],
  ["/", "Search issues"],
  ["j k", "Next and previous issue, or file"],
  ["1 2 3 4", "Thread, verdict, review, inspector"],
  ["r", "Write to the agent"],
  ["Ctrl+Enter", "Submit a form"],
  ["Esc", "Leave a field"],
  ["?", "This list"],
] as const;

/** Binds single keys for as long as a screen shows. They are off while a person types or a dialog is open. */
export function useKeys(bindings: Record<string, () => unknown>): void {
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement;
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
      if (target.matches("input, textarea, select")) {
        if (event.key === "Escape") target.blur();
      } else if (Object.hasOwn(bindings, event.key)) {
        event.preventDefault();
        bindings[event.key]?.();
      }
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
}

export function submitOnControlEnter(event: KeyboardEvent): void {
  const form = (event.target as HTMLElement).closest("form");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
}

export const focusOn = (selector: string): void => document.querySelector<HTMLElement>(selector)?.focus();
