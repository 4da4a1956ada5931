// Which items are drawn, and where the view is. Only some hundred are in the page at a time, so that a chat of
// any length costs the same. The view either follows the end, or holds on to the item at its top.

/** Items are added and dropped in steps of this many. */
const STEP = 40;
const MOST_DRAWN = 4 * STEP;
/** More is drawn when an edge is this near. */
const MARGIN_PX = 1200;
const SLACK_PX = 8;

export interface Hold {
  index: number;
  /** How far the view is scrolled past the item's top. */
  offset: number;
}

export class Scroller {
  private count = 0;
  private from: number;
  private to: number;
  /** Where the held item was in the content when it was last seen. With none, the view has yet to go there. */
  private heldTop: number | undefined;
  private lastScrollTop = 0;

  constructor(
    /** With none, it follows the end. */
    public hold: Hold | undefined,
    private readonly redraw: () => void,
  ) {
    this.from = Math.max((hold?.index ?? 0) - STEP, 0);
    this.to = this.from + 3 * STEP;
  }

  /** The first item to draw, and the one after the last. */
  span(count: number): [number, number] {
    this.count = count;
    if (this.hold && this.hold.index >= count) this.hold = undefined;
    if (!this.hold) {
      if (count - this.from > 3 * STEP || this.from >= count) this.from = Math.max(count - 2 * STEP, 0);
      this.to = count + STEP;
    }
    return [this.from, Math.min(this.to, count)];
  }

  toEnd(): void {
    [this.hold, this.lastScrollTop] = [undefined, 0];
    this.redraw();
  }

  toStart(): void {
    [this.hold, this.heldTop, this.from, this.to] = [{ index: 0, offset: 0 }, undefined, 0, 2 * STEP];
    this.redraw();
  }

  /** After anything has changed in size. */
  settle(view: HTMLElement): void {
    if (view.clientHeight === 0) return;
    // The user may have scrolled since the last event.
    if (!this.hold && view.scrollTop < this.lastScrollTop && !isAtEnd(view)) this.holdTop(view);
    const held = this.hold && view.querySelector<HTMLElement>(`[data-index="${this.hold.index}"]`);
    if (!this.hold) view.scrollTop = view.scrollHeight;
    else if (held && this.heldTop === undefined) view.scrollTop = held.offsetTop + this.hold.offset;
    else if (held && this.heldTop !== undefined && held.offsetTop !== this.heldTop) {
      view.scrollTop = this.lastScrollTop + held.offsetTop - this.heldTop;
    }
    this.heldTop = held?.offsetTop;
    this.scrolled(view);
  }

  /** Before a redraw, which may cut the content short and so move the view. */
  note(view: HTMLElement): void {
    if (this.hold) this.lastScrollTop = view.scrollTop;
  }

  scrolled(view: HTMLElement): void {
    if (view.clientHeight === 0) return;
    const before = [this.from, this.to, !this.hold].join();
    if (isAtEnd(view) && this.to >= this.count) this.hold = undefined;
    else if (this.hold || view.scrollTop < this.lastScrollTop) this.holdTop(view);
    this.lastScrollTop = view.scrollTop;
    const below = view.scrollHeight - view.scrollTop - view.clientHeight;
    // Something is dropped only far from the view, or the two edges would take turns.
    if (this.hold && view.scrollTop < MARGIN_PX && this.from > 0) {
      this.from = Math.max(this.from - STEP, 0);
      if (below > 4 * MARGIN_PX) this.to = Math.min(this.to, this.from + MOST_DRAWN);
    } else if (this.hold && below < MARGIN_PX && this.to < this.count) {
      this.to += STEP;
      if (view.scrollTop > 4 * MARGIN_PX)
        this.from = Math.max(this.from, Math.min(this.to - MOST_DRAWN, this.hold.index));
    }
    if (before !== [this.from, this.to, !this.hold].join()) this.redraw();
  }

  /** Also before a fold opens, which must not scroll its own head away. */
  holdTop(view: HTMLElement): void {
    const items = [...view.querySelectorAll<HTMLElement>("[data-index]")];
    const top = items.findLast((item) => item.offsetTop <= view.scrollTop) ?? items[0];
    if (!top) return;
    if (!this.hold) this.redraw();
    this.hold = { index: Number(top.dataset["index"]), offset: view.scrollTop - top.offsetTop };
    [this.heldTop, this.lastScrollTop] = [top.offsetTop, view.scrollTop];
  }
}

function isAtEnd(view: HTMLElement): boolean {
  return view.scrollHeight - view.scrollTop - view.clientHeight < SLACK_PX;
}
