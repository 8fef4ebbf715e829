SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.assets (
    id text NOT NULL,
    created bigint NOT NULL,
    name text NOT NULL,
    blob text NOT NULL,
    bytes bigint NOT NULL,
    loaded_bytes bigint NOT NULL,
    summary text NOT NULL
);
CREATE TABLE public.blobs (
    key text NOT NULL,
    bytes bigint NOT NULL,
    owner text,
    expires bigint
);
CREATE TABLE public.files (
    job text NOT NULL,
    name text NOT NULL,
    frame bigint NOT NULL,
    place bigint NOT NULL,
    format text NOT NULL,
    blob text NOT NULL,
    start bigint NOT NULL,
    bytes bigint NOT NULL,
    origin text
);
CREATE TABLE public.jobs (
    id text NOT NULL,
    created bigint NOT NULL,
    finished bigint,
    outcome text,
    kind text NOT NULL,
    frames bigint NOT NULL,
    frames_done bigint DEFAULT 0,
    vertices bigint DEFAULT 0,
    triangles bigint DEFAULT 0,
    prepare_time bigint DEFAULT 0,
    mesh_time bigint DEFAULT 0,
    render_time bigint DEFAULT 0,
    encode_time bigint DEFAULT 0,
    total_time bigint DEFAULT 0,
    renderer text,
    method text,
    error text,
    request_key text,
    request_digest text,
    formats text NOT NULL,
    params text NOT NULL,
    request text
);
CREATE TABLE public.needs (
    job text NOT NULL,
    asset text NOT NULL
);
CREATE TABLE public.parts (
    job text NOT NULL,
    first_frame bigint NOT NULL,
    frames bigint NOT NULL,
    created bigint NOT NULL,
    weight bigint NOT NULL,
    lease text,
    expires bigint,
    frames_done bigint DEFAULT 0,
    crashes bigint DEFAULT 0
);
CREATE TABLE public.store (
    format bigint NOT NULL,
    id text NOT NULL,
    marked bigint NOT NULL
);
INSERT INTO public.assets VALUES ('6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1', 1798912973264558, 'größe''s.nrrd', 'd87e4dd57387e54884a60527bb68c119.asset', 79, 32, '{"id":"6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1","type":"volume","dimensions":[2,2,2],"range":[0,1],"bounds":[[0,0,0],[1,1,1]]}');
INSERT INTO public.assets VALUES ('8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538', 1798912973277013, 'drops.csv', 'b553d2155e09f8134c5e8e55b4680a15.asset', 20, 24, '{"id":"8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538","type":"particles","particles":2,"bounds":[[0,0,0],[1,0.3,0]]}');
INSERT INTO public.assets VALUES ('697b00ab13410c52a542d2e9c63711fcc04e9cbf6c0d3439a9b43cc812e6e713', 1798912973289038, 'triangle.obj', 'ffb1da0b36fe90a9c1bc509add21dfb4.asset', 32, 48, '{"id":"697b00ab13410c52a542d2e9c63711fcc04e9cbf6c0d3439a9b43cc812e6e713","type":"mesh","vertices":3,"triangles":1,"bounds":[[0,0,0],[1,1,0]]}');
INSERT INTO public.blobs VALUES ('d87e4dd57387e54884a60527bb68c119.asset', 79, '6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1', NULL);
INSERT INTO public.blobs VALUES ('b553d2155e09f8134c5e8e55b4680a15.asset', 20, '8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538', NULL);
INSERT INTO public.blobs VALUES ('ffb1da0b36fe90a9c1bc509add21dfb4.asset', 32, '697b00ab13410c52a542d2e9c63711fcc04e9cbf6c0d3439a9b43cc812e6e713', NULL);
INSERT INTO public.blobs VALUES ('36eaf33b679741553724c312902786f1.ply', 240, 'a778b0bd2dcb4fa3363c8fb2', NULL);
INSERT INTO public.blobs VALUES ('4d6b592eef8ba54ae7f47ed1965c9001.stl', 134, 'f3395494f619fbca721a802b', NULL);
INSERT INTO public.blobs VALUES ('b7f3649c01966bcaa58d984dd1641d5f.obj', 148, 'f3395494f619fbca721a802b', NULL);
INSERT INTO public.blobs VALUES ('a6692f9c19d4456b603fd92bdf9caaed.glb', 288, 'e7c5f3fa8735026bdcaf9a5e', NULL);
INSERT INTO public.blobs VALUES ('8dae9a4df22886a886ab41555dfa1983.apng', 1785, '6ba4b523cb63b202346c0722', NULL);
INSERT INTO public.files VALUES ('a778b0bd2dcb4fa3363c8fb2', 'terrain.ply', 0, 0, 'ply', '36eaf33b679741553724c312902786f1.ply', 0, 240, '[0,0,0]');
INSERT INTO public.files VALUES ('f3395494f619fbca721a802b', 'volume.stl', 0, 0, 'stl', '4d6b592eef8ba54ae7f47ed1965c9001.stl', 0, 134, NULL);
INSERT INTO public.files VALUES ('f3395494f619fbca721a802b', 'volume.obj', 0, 1, 'obj', 'b7f3649c01966bcaa58d984dd1641d5f.obj', 0, 148, NULL);
INSERT INTO public.files VALUES ('e7c5f3fa8735026bdcaf9a5e', 'terrain_0000.glb', 0, 0, 'glb', 'a6692f9c19d4456b603fd92bdf9caaed.glb', 0, 144, '[0,0,0]');
INSERT INTO public.files VALUES ('e7c5f3fa8735026bdcaf9a5e', 'terrain_0001.glb', 1, 0, 'glb', 'a6692f9c19d4456b603fd92bdf9caaed.glb', 144, 144, '[0,0,-1]');
INSERT INTO public.files VALUES ('6ba4b523cb63b202346c0722', 'metaballs.apng', 0, 0, 'apng', '8dae9a4df22886a886ab41555dfa1983.apng', 0, 1785, NULL);
INSERT INTO public.jobs VALUES ('f2d7a4e35585451f07ae3299', 1798912973701360, NULL, NULL, 'volume', 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, '', '["stl"]', '{"volume":"6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1","surface_level":null,"closed":false,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":null,"target":null,"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', '{"kind":"volume","params":{"volume":"6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1"},"formats":["stl"]}');
INSERT INTO public.jobs VALUES ('a778b0bd2dcb4fa3363c8fb2', 1798912973294000, 1798912973309651, 'succeeded', 'terrain', 1, 1, 0, 0, 266, 154, 0, 5, 465, NULL, NULL, NULL, 'old', 'b277d3128054d28e', '["ply"]', '{"preset":null,"seed":0,"size":[2,2,2],"origin":[0,0,0],"noise_scale":0.010416666666666666,"octaves":5,"persistence":0.5,"lacunarity":2,"surface_level":0.5,"height_penalty":0.01,"ground_height":1,"closed":true,"scroll":false,"scroll_speed":20,"scroll_direction":[0,0,-1],"style":"meadow","field":null,"edits":null,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":[3.2844247507637703,2.7363638546382112,3.6909968325681759],"target":[1.052544898425873,0.75315673571823738,1.146290940747932],"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', NULL);
INSERT INTO public.jobs VALUES ('f3395494f619fbca721a802b', 1798912973314788, 1798912973382181, 'succeeded', 'volume', 1, 1, 3, 1, 242, 253, 0, 11, 573, NULL, NULL, NULL, NULL, '', '["stl","obj"]', '{"volume":"6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1","surface_level":0.5,"closed":false,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":[1.6470659455281862,1.2650245451370914,2.5033922712312062],"target":[0.5,0.49999999999999994,0.5],"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', NULL);
INSERT INTO public.jobs VALUES ('6ba4b523cb63b202346c0722', 1798912973777166, NULL, NULL, 'metaballs', 11, 8, 0, 0, 119, 0, 142, 185, 780, 'cpu', NULL, NULL, NULL, '', '["apng"]', '{"balls":null,"particles":null,"radius":0.8,"reach":2,"threshold":0.421875,"falloff":3,"mode":"metaballs","cell_size":0.059819836364027316,"count":3,"seed":0,"lifetime":3,"gravity":9.81,"position":[0,0,0],"velocity":[0,11,0],"spread":2,"floor":0,"bounce":0.2,"time":0,"frames":11,"fps":30,"width":8,"height":8,"eye":[7.4656742831907339,7.1398097270313761,13.004838236651279],"target":[0.16159560568111236,2.2684250523391745,0.24799995020957086],"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', '{"kind":"metaballs","params":{"count":3,"frames":11,"width":8,"height":8},"formats":["apng"]}');
INSERT INTO public.jobs VALUES ('e7c5f3fa8735026bdcaf9a5e', 1798912973394764, 1798912973425653, 'succeeded', 'terrain', 2, 2, 0, 0, 208, 315, 0, 18, 637, NULL, NULL, NULL, NULL, '', '["glb"]', '{"preset":null,"seed":0,"size":[2,2,2],"origin":[0,0,0],"noise_scale":0.010416666666666666,"octaves":5,"persistence":0.5,"lacunarity":2,"surface_level":0.5,"height_penalty":0.01,"ground_height":1,"closed":true,"scroll":true,"scroll_speed":30,"scroll_direction":[0,0,-1],"style":"meadow","field":null,"edits":null,"time":0,"frames":2,"fps":30,"width":1280,"height":720,"eye":[3.2844247507637703,2.7363638546382112,3.6909968325681759],"target":[1.052544898425873,0.75315673571823738,1.146290940747932],"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', NULL);
INSERT INTO public.jobs VALUES ('a3c0ba06872ebce3514a263b', 1798912973439742, 1798912973459633, 'failed', 'terrain', 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, '{"type":"urn:isoforge:problem:no-space","title":"Out of storage","status":507,"detail":"the results alone pass the storage limit of 1.0 MiB"}', NULL, '', '["nrrd"]', '{"preset":null,"seed":0,"size":[100,100,100],"origin":[0,0,0],"noise_scale":0.010416666666666666,"octaves":5,"persistence":0.5,"lacunarity":2,"surface_level":0.5,"height_penalty":0.01,"ground_height":50,"closed":false,"scroll":false,"scroll_speed":20,"scroll_direction":[0,0,-1],"style":"meadow","field":null,"edits":null,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":null,"target":null,"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', NULL);
INSERT INTO public.jobs VALUES ('c80eff7a49c77c6e96dce548', 1798912974058183, NULL, NULL, 'metaballs', 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, '', '["ply"]', '{"balls":null,"particles":"8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538","radius":null,"reach":2,"threshold":0.421875,"falloff":3,"mode":"metaballs","cell_size":0.5,"count":900,"seed":0,"lifetime":3,"gravity":9.81,"position":[0,0,0],"velocity":[0,11,0],"spread":2,"floor":null,"bounce":0.2,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":null,"target":null,"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', '{"kind":"metaballs","params":{"particles":"8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538","cell_size":0.5},"formats":["ply"]}');
INSERT INTO public.jobs VALUES ('5fa1f2e30b9612180e8d3175', 1798912974066393, 1798912974070435, 'canceled', 'terrain', 1, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, '', '["glb"]', '{"preset":null,"seed":0,"size":[256,128,256],"origin":[0,0,0],"noise_scale":0.010416666666666666,"octaves":5,"persistence":0.5,"lacunarity":2,"surface_level":0.5,"height_penalty":0.01,"ground_height":64,"closed":false,"scroll":false,"scroll_speed":20,"scroll_direction":[0,0,-1],"style":"meadow","field":null,"edits":null,"time":0,"frames":1,"fps":30,"width":1280,"height":720,"eye":null,"target":null,"up":[0,1,0],"fov":45,"samples":4,"background":null,"color":null}', NULL);
INSERT INTO public.needs VALUES ('f2d7a4e35585451f07ae3299', '6368d6b0689751712d5bf000ff13c83f84c973af7abe85c513e37573893f99e1');
INSERT INTO public.needs VALUES ('c80eff7a49c77c6e96dce548', '8db7a8fa45ecf4717d88cf09bf47cc157ea8c015d3690d58d327fbdff2c7b538');
INSERT INTO public.parts VALUES ('6ba4b523cb63b202346c0722', 8, 3, 1798912973777166, 371723, NULL, NULL, 0, 0);
INSERT INTO public.parts VALUES ('f2d7a4e35585451f07ae3299', 0, 1, 1798912973701360, 4105, '283cc49c6a9529c76394d8f8', 1798912988890668, 0, 0);
INSERT INTO public.parts VALUES ('c80eff7a49c77c6e96dce548', 0, 1, 1798912974058183, 1028, NULL, NULL, 0, 0);
INSERT INTO public.store VALUES (1, 'dc0720e87b6170f0fdeca930', 1);
ALTER TABLE ONLY public.assets
    ADD CONSTRAINT assets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (job, name, frame);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_request_key_key UNIQUE (request_key);
ALTER TABLE ONLY public.needs
    ADD CONSTRAINT needs_pkey PRIMARY KEY (job, asset);
ALTER TABLE ONLY public.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (job, first_frame);
CREATE INDEX assets_by_age ON public.assets USING btree (created, id);
CREATE INDEX blobs_by_owner ON public.blobs USING btree (owner);
CREATE INDEX jobs_by_age ON public.jobs USING btree (created, id);
CREATE INDEX jobs_by_outcome ON public.jobs USING btree (outcome);
CREATE INDEX needs_by_asset ON public.needs USING btree (asset);
CREATE INDEX parts_leased ON public.parts USING btree (lease) WHERE (lease IS NOT NULL);
CREATE INDEX parts_waiting ON public.parts USING btree (created, first_frame) WHERE (lease IS NULL);
