// settle_stream.js URL SUBSCRIPTION: ends once the JavaScript client holds all of a stream's first moment.
import WebSocket from "ws";
import { Stream } from "../../client/js/isoforge.js";

const [url, subscription] = process.argv.slice(2);
const stream = new Stream(url, { WebSocket });
await stream.subscribe(JSON.parse(subscription));
await stream.settled();
stream.close();
