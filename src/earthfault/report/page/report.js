// Draws the page's figures, and keeps the waveforms on one time axis.
(() => {
  "use strict";
  const COLUMNS = 750;
  const CYCLE = 0.02;
  const MOST_NUMBERS = 20;
  const CONFIG = { displayModeBar: false, showTips: false };

  function unpack(_key, value) {
    if (typeof value?.packed !== "string") return value;
    const bytes = atob(value.packed);
    return new Float64Array(bytes.length / 2).map((_, k) => {
      const count = ((bytes.charCodeAt(2 * k + 1) << 24) >> 16) | bytes.charCodeAt(2 * k);
      return count === -32768 ? NaN : count * value.step;
    });
  }

  const page = JSON.parse(document.getElementById("data").textContent, unpack);
  const times = new Float64Array((page.knots[0].at(-1) ?? -1) + 1);
  page.knots[0].forEach((at, k, knots) => {
    const [time, next] = page.knots[1].slice(k, k + 2);
    times[at] = time;
    for (let n = at + 1; n < knots[k + 1]; n++) times[n] = time + ((next - time) * (n - at)) / (knots[k + 1] - at);
  });

  function firstAfter(time) {
    let [low, high] = [0, times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (times[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  // Calls `emit` for each column with its first, last, lowest and highest point, so no spike is lost.
  function eachColumn(values, start, stop, stride, width, emit) {
    for (let first = start; first < stop; ) {
      let [last, low, high] = [first, first, first];
      // A sliver at the end would hold part of a cycle, and look like a dip.
      const until = times[first] + 2 * width > times[stop - 1] ? Infinity : times[first] + width;
      do {
        for (const end = last + stride; last < end; last++) {
          if (values[last] < values[low] || Number.isNaN(values[low])) low = last;
          if (values[last] > values[high] || Number.isNaN(values[high])) high = last;
        }
      } while (last < stop && times[last] < until);
      emit(first, last - 1, low, high);
      first = last;
    }
  }

  // A signal within the view: a line where its cycles can be made out, and elsewhere a band of its extremes.
  function visible(values, [from, to]) {
    const [line, band, floor] = [{ x: [], y: [] }, { x: [], y: [] }, []];
    const [left, right, isDense] = [firstAfter(from) - 1, firstAfter(to) + 1, to - from > page.longestLine];
    const width = Math.max((to - from) / COLUMNS, isDense ? CYCLE : 0);
    const add = (shape, x, y) => (shape.x.push(x), shape.y.push(y));
    function closeBand() {
      if (!floor.length) return;
      while (floor.length) add(band, ...floor.pop());
      add(band, null, null);
    }
    let peak = 0;
    for (const [first, end, isPaired, followsGap] of page.runs) {
      const stride = isPaired ? 2 : 1;
      const [start, stop] = [Math.max(first, left - ((left - first) % stride)), Math.min(end, right)];
      if (start >= stop) continue;
      const isLine = !isPaired && !isDense;
      if (isLine || followsGap) closeBand();
      eachColumn(values, start, stop, stride, width, (head, tail, low, high) => {
        peak = Math.max(peak, -values[low] || 0, values[high] || 0);
        if (isLine) {
          for (const n of new Set([Math.min(low, high), Math.max(low, high)])) add(line, times[n], values[n]);
        } else if (Number.isNaN(values[low])) {
          closeBand();
        } else {
          for (const n of [head, tail]) {
            add(band, times[n], values[high]);
            floor.push([times[n], values[low]]);
          }
        }
      });
      if (isLine) add(line, null, null);
    }
    closeBand();
    return { line, band, peak };
  }

  function scale(peak) {
    const decade = 10 ** Math.floor(Math.log10(0.85 * peak));
    const tick = [8, 6, 5, 4, 3, 2, 1.5, 1].find((step) => step * decade <= 0.851 * peak) * decade;
    return { range: [-1.08 * peak, 1.08 * peak], tickvals: [-tick, 0, tick], tickformat: ".6~g" };
  }

  const figures = [...document.querySelectorAll(".plot")].map((element) => {
    const figure = JSON.parse(element.firstElementChild.textContent, unpack);
    element.replaceChildren();
    Object.assign(figure.layout, { template: page.template, width: element.clientWidth });
    return { element, ...figure, isTimed: element.classList.contains("timed") };
  });
  const timed = figures.filter((figure) => figure.isTimed);
  const ownScales = document.getElementById("own-scales");
  const whole = [0, page.end || 1];
  let view = whole;

  function show([from, to]) {
    const length = Math.min(Math.max(to - from, 1e-5), whole[1]);
    const start = Math.min(Math.max(from, 0), whole[1] - length);
    view = [start, start + length];
    const shapes = page.signals.map((signal) => visible(signal.values, view));
    const peakFor = (row) => {
      const group = !ownScales.checked && page.signals[row].group;
      const peers = shapes.filter((_, k) => k === row || (group && page.signals[k].group === group));
      return Math.max(...peers.map((shape) => shape.peak)) || 1;
    };
    for (const figure of timed) {
      const layout = structuredClone(figure.layout);
      layout.xaxis.range = [...view];
      const data = figure.data.flatMap((trace) => {
        const hasRoom = trace.text && trace.x.filter((x) => x >= view[0] && x <= view[1]).length <= MOST_NUMBERS;
        if (trace.meta === undefined) return [hasRoom ? { ...trace, mode: "markers+text" } : trace];
        const { line, band } = shapes[trace.meta];
        Object.assign(layout[trace.yaxis.replace("y", "yaxis")], scale(peakFor(trace.meta)));
        const pale = { fill: "toself", fillcolor: `${trace.line.color}55`, hoverinfo: "skip" };
        return [...(band.x.length ? [{ ...trace, ...band, ...pale }] : []), { ...trace, ...line }];
      });
      Plotly.react(figure.element, data, layout, { ...CONFIG, doubleClick: false });
    }
  }

  const linkedView = () => page.views[/^#event-(\d+)$/.exec(location.hash)?.[1]];
  document.getElementById("no-script").remove();
  show(linkedView() ?? whole);
  for (const { element } of timed) {
    element.on("plotly_relayout", () => show(element.layout.xaxis.range));
    element.on("plotly_doubleclick", () => show(whole));
  }
  ownScales.addEventListener("change", () => show(view));
  addEventListener("hashchange", () => linkedView() && show(linkedView()));
  addEventListener("click", ({ target: { dataset } }) => {
    const [middle, length] = [(view[0] + view[1]) / 2, view[1] - view[0]];
    if (dataset?.view) show(page.views[dataset.view] ?? whole);
    if (dataset?.zoom) show([-1, 1].map((side) => middle + (side * length * dataset.zoom) / 2));
    if (dataset?.pan) show(view.map((time) => time + length * dataset.pan));
    if (dataset?.jump !== undefined) document.getElementById("waveforms").scrollIntoView();
  });

  // The first event's evidence at once; the rest while the reader is at the top, or else before printing.
  const waiting = figures.filter((figure) => !figure.isTimed);
  function draw(count) {
    for (const { element, data, layout } of waiting.splice(0, count)) Plotly.newPlot(element, data, layout, CONFIG);
    if (waiting.length) setTimeout(draw, 0, 1);
  }
  draw(7);
  addEventListener("beforeprint", () => draw(waiting.length));
})();
