// Places a graph's boxes in rows, top to bottom. A tensor that skips rows has one narrow place in
// each of them, which all of its readers share.
const BOX = {
  width: 220,
  height: 54,
  rowHeight: 78,
  gap: 18
};

// Sets each box's `row`. Boxes are in dependency order, and each has `reads` and `writes`.
function assignRows(boxes, writerOf) {
  const readersOf =
      Map.groupBy(boxes.flatMap((box) => box.reads.map((id) => [id, box])), ([id]) => id);
  for (const box of boxes) {
    box.row = box.reads.reduce((row, id) => Math.max(row, writerOf.get(id).row + 1), 0);
    box.onlyFeeds =
        box.reads.every((id) => writerOf.get(id).onlyFeeds && readersOf.get(id).length === 1);
  }
  // An input, and the boxes that do nothing but prepare it, move down to where it is wanted.
  for (const box of boxes.filter((box) => box.onlyFeeds).reverse()) {
    const readers = box.writes.flatMap((id) => readersOf.get(id) ?? []);
    if (readers.length)
      box.row = readers.reduce((row, [, reader]) => Math.min(row, reader.row), Infinity) - 1;
  }
}

// Sets each item's `x` as near to its `wish` as the others allow. Neighbours that would overlap
// move as one block, to the weighted mean of their wishes.
function spread(items) {
  items.sort((a, b) => a.wish - b.wish);
  const blocks = [];
  let edge = 0;
  items.forEach((item, index) => {
    item.offset = edge + item.width / 2;
    edge += item.width + BOX.gap;
    const block = {first: index, weight: item.weight, sum: item.weight * (item.wish - item.offset)};
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).weight > block.sum / block.weight) {
      const left = blocks.pop();
      Object.assign(
          block,
          {first: left.first, weight: left.weight + block.weight, sum: left.sum + block.sum});
    }
    blocks.push(block);
  });
  let block = blocks.pop();
  for (let index = items.length - 1; index >= 0; --index) {
    if (index < block.first) block = blocks.pop();
    items[index].x = items[index].offset + block.sum / block.weight;
  }
}

// Sets each box's `x` (its middle) and `y`. Gives each tensor's SVG path, and the bounds.
function layOut(boxes, writerOf) {
  assignRows(boxes, writerOf);
  const rows = [];
  const lastRead = new Map();
  for (const box of boxes) {
    (rows[box.row] ??= []).push(box);
    for (const id of box.reads) lastRead.set(id, Math.max(lastRead.get(id) ?? 0, box.row));
  }

  const paths = new Map();
  const bounds = {left: 0, right: 0, bottom: rows.length * BOX.rowHeight};
  let above = new Map();  // tensor -> the item that holds it in the row above
  for (let row = 0; row < rows.length; ++row) {
    const y = row * BOX.rowHeight;
    const own = rows[row] ?? [];
    for (const box of own) {
      const sources = box.reads.map((id) => above.get(id));
      const near =
          sources.some((item) => item.reads) ? sources.filter((item) => item.reads) : sources;
      const wish = near.reduce((sum, item) => sum + item.x / near.length, 0);
      Object.assign(box, {y, wish, width: BOX.width, weight: 1000});
    }
    const passing =
        [...above]
            .filter(([id]) => lastRead.get(id) > row)
            .map(([id, item]) => ({writes: [id], wish: item.x + 0.01, width: 0, weight: 1}));
    const items = [...own, ...passing];
    spread(items);

    const here = new Map();
    for (const item of items) {
      for (const id of item.reads ?? item.writes) {
        const from = above.get(id).x;
        const top = y - BOX.rowHeight + BOX.height;
        const middle = (top + y) / 2;
        const [a, b] = [from, item.x].map(Math.round);
        const curve = `M${a} ${top}C${a} ${middle} ${b} ${middle} ${b} ${y}`;
        paths.set(id, (paths.get(id) ?? "") + curve + (item.reads ? "" : `v${BOX.height}`));
      }
      for (const id of item.writes) here.set(id, item);
      bounds.left = Math.min(bounds.left, item.x - item.width / 2);
      bounds.right = Math.max(bounds.right, item.x + item.width / 2);
    }
    above = here;
  }
  return {paths, bounds};
}
