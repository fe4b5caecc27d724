import { Component, type ReactNode } from "react";
import { Button, Empty } from "./ui.tsx";

interface Props {
  /** Moving to another place tries again. */
  place: string;
  children: ReactNode;
}

/** Keeps the frame up when a screen cannot be drawn, as when its code cannot be fetched from a lost server. */
export class Boundary extends Component<Props, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override componentDidUpdate({ place }: Props): void {
    if (place !== this.props.place && this.state.error) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Empty title="This screen could not be shown">
        <p>{this.state.error.message}</p>
        <Button onClick={() => location.reload()}>Reload</Button>
      </Empty>
    );
  }
}
