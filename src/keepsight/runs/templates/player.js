"use strict";
// The page's one clock. It follows the video, or runs by itself where there is none that the browser can play.
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

function element(tag, properties = {}) {
  return Object.assign(document.createElement(tag), properties);
}

function clock(seconds, tenths = false) {
  const all = Math.round(Math.max(0, seconds) * 10), whole = Math.floor(all / 10);
  const two = number => String(number).padStart(2, "0");
  const hours = Math.floor(whole / 3600), minutes = Math.floor(whole / 60) % 60;
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}${tenths ? `.${all % 10}` : ""}`;
}

// The time in an address that ends in #t=63.5, #t=1:03.5 or #t=0:01:03.
function linkedTime() {
  const parts = location.hash.replaceAll(/%3a/gi, ":").match(/^#t=((?:\d+:){0,2}\d*\.?\d+)s?$/)?.[1].split(":");
  return parts?.reduce((seconds, part) => 60 * seconds + Number(part), 0);
}

class Player {
  constructor(figure) {
    Object.assign(this, JSON.parse(figure.dataset.player));
    for (const part of this.videos) part.speed ??= 1;  // the file's seconds for each of the run's
    this.figure = figure;
    this.video = $("video", figure);
    this.time = linkedTime() ?? this.start;
    this.listeners = [];
    this.part = null;
    this.running = false;
    if (this.size) this.shape(...this.size);
    this.video.onloadedmetadata = () => {
      if (!this.video.videoWidth) return this.withoutVideo("This browser cannot play the video.");
      this.shape(this.video.videoWidth, this.video.videoHeight);
      this.end ||= this.video.duration;
      if (this.time > this.part.start) this.video.currentTime = (this.time - this.part.start) * this.part.speed;
    };
    this.video.onerror = () => this.withoutVideo("The video has moved, or this browser cannot play it.");
    this.video.onseeked = this.video.ontimeupdate = () => this.follow();
    this.video.onplay = () => this.follow(true);
    this.video.onended = () => this.playNextPart();
    $(".play", figure).onclick = () => this.run(!this.running);
    if (!this.videos.length) this.withoutVideo("This run has no video.");
    else this.seek(this.time);
    this.video.hidden = !this.videos.length;
  }

  shape(width, height) {
    this.figure.style.setProperty("--aspect", Math.min(4, Math.max(0.3, width / height)));
  }

  share(time) {
    return Math.min(1, Math.max(0, (time - this.start) / (this.end - this.start || 1)));
  }

  watch(listener) {
    this.listeners.push(listener);
    listener(this.time);
  }

  seek(time) {
    this.tell(Math.min(this.end || Infinity, Math.max(this.start, time)));
    const part = this.videos.findLast(each => each.start <= this.time) ?? this.videos[0];
    if (part && part !== this.part) [this.part, this.video.src] = [part, part.url];
    else if (part && this.video.readyState) this.video.currentTime = (this.time - part.start) * part.speed;
  }

  tell(time) {
    this.time = time;
    for (const listener of this.listeners) listener(time);
  }

  follow(everyFrame = false) {
    const { video, part } = this;
    if (video.readyState && !video.seeking) this.tell(part.start + video.currentTime / part.speed);
    if (everyFrame && !this.video.paused) requestAnimationFrame(() => this.follow(true));
  }

  playNextPart() {
    const next = this.videos[this.videos.indexOf(this.part) + 1];
    if (!next) return;
    this.seek(next.start);
    this.video.play();
  }

  withoutVideo(why) {
    [this.videos, this.annotated, this.video.hidden] = [[], false, true];
    $(".transport", this.figure).hidden = false;
    $(".stage", this.figure).hidden = !this.draws;
    $(".why", this.figure).textContent = why;
    this.watch(time => $(".now", this.figure).value = `${clock(time, true)} / ${clock(this.end)}`);
    this.tell(this.time);
  }

  run(running) {
    this.running = running;
    $(".play", this.figure).textContent = running ? "Pause" : "Play";
    cancelAnimationFrame(this.request);
    if (running && this.time >= this.end) this.seek(this.start);
    let before = performance.now();
    const step = now => {
      this.seek(this.time + Math.max(0, now - before) / 1000);
      before = now;
      if (this.time < this.end) this.request = requestAnimationFrame(step);
      else this.run(false);
    };
    if (running) this.request = requestAnimationFrame(step);
  }
}

// A strip is a chart over the whole run. It gets times along it, and seeks by pointer or arrow keys.
function addScrubber(strip) {
  const span = player.end - player.start;
  const step = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].find(each => each >= span / 6)
    ?? 3600 * Math.ceil(span / 6 / 3600);
  for (let time = Math.ceil(player.start / step) * step; player.share(time) < 0.94; time += step) {
    const tick = strip.appendChild(element("span", { className: "tick", textContent: clock(time, step < 1) }));
    tick.style.left = `${100 * player.share(time)}%`;
    if (!span) break;
  }
  strip.append(element("i", { className: "playhead" }));
  const slider = strip.appendChild(element("input", { type: "range", ariaLabel: "Time" }));
  Object.assign(slider, { min: player.start, max: player.end, step: "any" });
  slider.oninput = () => player.seek(slider.valueAsNumber);
  player.watch(time => Object.assign(slider, { value: time, ariaValueText: clock(time, true) }));
}

const player = $(".player") && new Player($(".player"));
if (player) {
  $$(".strip").forEach(addScrubber);
  const playheads = $$(".playhead");
  player.watch(time => playheads.forEach(line => line.style.left = `${100 * player.share(time)}%`));
  addEventListener("hashchange", () => player.seek(linkedTime() ?? player.time));
  document.addEventListener("click", event => {
    const time = event.target.closest("[data-seek]")?.dataset.seek;
    if (time) player.seek(Number(time));
  });
}
