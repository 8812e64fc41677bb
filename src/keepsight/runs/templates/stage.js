// Paths and boxes over the picture, where the video does not have them drawn in.
const data = JSON.parse($("#data").textContent);
const subjects = data.subjects;
let selected = null;

function unpackBoxes() {
  const text = atob(data.boxes), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const values = new Float32Array(bytes.buffer);
  for (const subject of subjects) subject.boxes = [];
  for (let i = 0; i < values.length; i += 6) subjects[values[i]].boxes.push(values.subarray(i + 1, i + 6));
}

// A subject's x1, y1, x2 and y2 at a time, between the samples of the visit that is going on.
function boxAt(subject, time) {
  const visit = subject.visits.find(([start, end]) => start <= time && time < end);
  if (!visit) return null;
  const within = box => box && box[0] >= visit[0] - 0.01 && box[0] <= visit[1] ? box : null;
  const index = subject.boxes.findLastIndex(box => box[0] <= time);
  const before = within(subject.boxes[index]), after = within(subject.boxes[index + 1]);
  if (!before || !after) return (before ?? after)?.subarray(1);
  const share = (time - before[0]) / (after[0] - before[0]);
  return before.subarray(1).map((value, i) => value + share * (after[i + 1] - value));
}

function drawPath(pen, subject, width) {
  pen.beginPath();
  let visit = -1;
  for (const [time, x1, , x2, y2] of subject.boxes) {
    const was = visit;
    while (visit + 1 < subject.visits.length && subject.visits[visit + 1][0] <= time + 0.01) visit++;
    if (visit === was) pen.lineTo((x1 + x2) / 2, y2);
    else pen.moveTo((x1 + x2) / 2, y2);
  }
  Object.assign(pen, { strokeStyle: subject.colour, lineWidth: width, lineJoin: "round" }).stroke();
}

function drawBox(pen, subject, [x1, y1, x2, y2], pixel, labelled) {
  const lost = subject.lost?.some(([start, end]) => start <= player.time && player.time < end);
  const [colour, label] = lost ? ["#c4c9d1", `${subject.label} lost`] : [subject.colour, subject.label];
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, font: `${11 * pixel}px system-ui` });
  pen.lineWidth = (subject === selected ? 3 : 1.5) * pixel;
  pen.setLineDash(lost ? [5 * pixel, 4 * pixel] : []);
  pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
  pen.setLineDash([]);
  if (!labelled) return;
  const top = Math.max(0, y1 - 15 * pixel);
  pen.fillRect(x1 - pixel, top, pen.measureText(label).width + 7 * pixel, 15 * pixel);
  Object.assign(pen, { fillStyle: "#101418" }).fillText(label, x1 + 2 * pixel, top + 11 * pixel);
}

class Stage {
  constructor(canvas) {
    this.canvas = canvas;
    this.backdrop = null;
    this.poster = element("img", { onload: () => this.refresh() });
    if (player.poster) this.poster.src = player.poster;
    new ResizeObserver(() => this.refresh()).observe(canvas);
    player.watch(() => this.draw());
  }

  refresh() {
    const { canvas } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map(side => side * devicePixelRatio || 1);
    this.backdrop = null;
    this.draw();
  }

  // A pen in the source's pixels, and how many of those make one on the screen.
  pen(canvas) {
    const [width, height] = player.size, pen = canvas.getContext("2d");
    const scale = Math.min(canvas.width / width, canvas.height / height);
    pen.setTransform(scale, 0, 0, scale, (canvas.width - scale * width) / 2, (canvas.height - scale * height) / 2);
    return [pen, devicePixelRatio / scale];
  }

  // In place of a video: the first frame if there is one, and everybody's path.
  makeBackdrop() {
    const backdrop = element("canvas", { width: this.canvas.width, height: this.canvas.height });
    const [pen, pixel] = this.pen(backdrop);
    pen.globalAlpha = 0.5;
    if (this.poster.naturalWidth) pen.drawImage(this.poster, 0, 0, ...player.size);
    pen.globalAlpha = Math.min(0.5, 3 / Math.sqrt(subjects.length));
    for (const subject of subjects) drawPath(pen, subject, pixel);
    return backdrop;
  }

  draw() {
    const { canvas } = this, screen = canvas.getContext("2d");
    screen.resetTransform();
    screen.clearRect(0, 0, canvas.width, canvas.height);
    if (!player.videos.length) screen.drawImage(this.backdrop ??= this.makeBackdrop(), 0, 0);
    const [pen, pixel] = this.pen(canvas);
    if (selected) drawPath(pen, selected, 2.5 * pixel);
    if (player.annotated) return;
    const shown = subjects.map(subject => [subject, boxAt(subject, player.time)]).filter(([, box]) => box);
    for (const [subject, box] of shown) drawBox(pen, subject, box, pixel, shown.length <= 16 || subject === selected);
  }
}

unpackBoxes();
for (const subject of subjects) subject.label = subject.name || `${subject.kind} ${subject.id}`;
const stage = new Stage($(".stage canvas"));
