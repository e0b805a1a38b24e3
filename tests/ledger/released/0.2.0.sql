-- A ledger as release 0.2.0 wrote it, with a rollout under way. Never regenerate this.
BEGIN TRANSACTION;
CREATE TABLE ledger_attempts (
	request_key TEXT NOT NULL,
	number INTEGER NOT NULL,
	time DATETIME NOT NULL,
	request_id TEXT NOT NULL,
	task TEXT,
	schema_version TEXT,
	prompt_version TEXT,
	mode TEXT NOT NULL,
	result TEXT,
	model TEXT NOT NULL,
	revision TEXT,
	level TEXT NOT NULL,
	finish_reason TEXT,
	label TEXT NOT NULL,
	shape TEXT,
	repaired BOOLEAN NOT NULL,
	delivered BOOLEAN NOT NULL,
	retry BOOLEAN NOT NULL,
	first_answer BOOLEAN NOT NULL,
	last_answer BOOLEAN NOT NULL,
	latency_ms DOUBLE NOT NULL,
	prompt_tokens BIGINT NOT NULL,
	completion_tokens BIGINT NOT NULL,
	cached_tokens BIGINT NOT NULL,
	discarded_tokens BIGINT NOT NULL,
	drafted_tokens BIGINT NOT NULL,
	accepted_tokens BIGINT NOT NULL,
	forward_passes BIGINT NOT NULL,
	drill BOOLEAN NOT NULL,
	agreement DOUBLE,
	missed_escalation BOOLEAN,
	detail TEXT,
	output TEXT,
	PRIMARY KEY (request_key, number)
);
INSERT INTO "ledger_attempts" VALUES('18f6ee4b3d49336f292c9fcd',1,'2027-01-02 10:51:48.098640','fell-back','b','538eb29da0fde2704e38185c6702b39d',NULL,'guided','degraded','big','abc123','primary','stop','SCHEMA_MISMATCH','missing_field',0,0,0,1,0,20.0,100,10,0,0,0,0,0,0,NULL,NULL,'','{"city": "Paris"}');
INSERT INTO "ledger_attempts" VALUES('18f6ee4b3d49336f292c9fcd',2,'2027-01-02 10:51:48.098646','fell-back','b','538eb29da0fde2704e38185c6702b39d',NULL,'guided','degraded','big','abc123','primary','length','LENGTH_TRUNCATED','truncation',0,0,1,0,1,20.0,100,10,0,0,0,0,0,0,NULL,NULL,'','{"city": "Paris"}');
INSERT INTO "ledger_attempts" VALUES('18f6ee4b3d49336f292c9fcd',3,'2027-01-02 10:51:48.098716','fell-back','b','538eb29da0fde2704e38185c6702b39d',NULL,'guided','degraded','small','abc123','fallback','stop','OK',NULL,0,1,0,1,1,20.0,100,10,0,0,0,0,0,0,NULL,NULL,'','{"city": "Paris"}');
INSERT INTO "ledger_attempts" VALUES('18f6ee4b3d4b87f309ce2853',1,'2027-01-02 10:51:48.099392','r1',NULL,'538eb29da0fde2704e38185c6702b39d',NULL,'guided',NULL,'small','abc123','fallback','stop','OK',NULL,0,0,0,0,0,20.0,100,10,0,0,0,0,0,1,1.0,0,'','{"city": "Paris"}');
CREATE TABLE ledger_feedback (
	request_key TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	rating TEXT NOT NULL, 
	PRIMARY KEY (request_key)
);
CREATE TABLE ledger_requests (
	request_key TEXT NOT NULL,
	time DATETIME NOT NULL,
	request_id TEXT NOT NULL,
	task TEXT,
	schema_version TEXT,
	prompt_version TEXT,
	mode TEXT NOT NULL,
	result TEXT NOT NULL,
	level TEXT,
	model TEXT,
	finish_reason TEXT,
	error TEXT,
	tenant TEXT,
	attempts INTEGER NOT NULL,
	latency_ms DOUBLE NOT NULL,
	prompt TEXT,
	PRIMARY KEY (request_key)
);
INSERT INTO "ledger_requests" VALUES('18f6ee4b3d49336f292c9fcd','2027-01-02 10:51:48.059312','fell-back','b','538eb29da0fde2704e38185c6702b39d',NULL,'guided','degraded','fallback','small','stop',NULL,'',3,40.0,'{"messages": [{"role": "user", "content": "Where is the Louvre?"}], "constraint": {"kind": "json_schema", "source": "{\"type\": \"object\", \"properties\": {\"city\": {\"type\": \"string\"}}}"}, "sampling": {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0, "presence_penalty": 0.0, "frequency_penalty": 0.0, "repetition_penalty": 1.0, "logit_bias": {}, "seed": null}, "max_tokens": null, "stop": [], "on_length": "report", "show_schema": true, "retry": true}');
CREATE TABLE ledger_reruns (
	request_key TEXT NOT NULL,
	time DATETIME NOT NULL,
	rerun_id TEXT,
	made_good BOOLEAN NOT NULL,
	PRIMARY KEY (request_key, time)
);
CREATE TABLE ledger_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT ledger_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "ledger_version" VALUES('0002');
CREATE TABLE rollout_assignments (
	request_key TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	grammar TEXT NOT NULL, 
	release INTEGER NOT NULL, 
	on_candidate BOOLEAN NOT NULL, 
	unit BIGINT NOT NULL, 
	PRIMARY KEY (request_key)
);
CREATE TABLE rollout_releases (
	grammar TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	action TEXT NOT NULL, 
	stable TEXT NOT NULL, 
	candidate TEXT, 
	share DOUBLE NOT NULL, 
	forced BOOLEAN NOT NULL, 
	reason TEXT NOT NULL, 
	"plan" JSON NOT NULL, 
	PRIMARY KEY (grammar, number)
);
INSERT INTO "rollout_releases" VALUES('sentiment',1,'2027-01-02 15:52:24.500082','adopt','v1',NULL,0.0,0,'','[]');
INSERT INTO "rollout_releases" VALUES('sentiment',2,'2027-01-02 15:52:24.504554','promote','v1','v2',0.1,1,'','[{"name": "raw failures", "rise": 0.01, "fall": null, "pointer": null, "value": null}, {"name": "lower levels", "rise": 0.0, "fall": null, "pointer": null, "value": null}, {"name": "errors", "rise": 0.0, "fall": null, "pointer": null, "value": null}, {"name": "rule violations", "rise": 0.01, "fall": null, "pointer": null, "value": null}, {"name": "bad feedback", "rise": 0.0, "fall": null, "pointer": null, "value": null}, {"name": "the answer = \"positive\"", "rise": 0.1, "fall": null, "pointer": "", "value": "positive"}, {"name": "the answer = \"negative\"", "rise": 0.1, "fall": null, "pointer": "", "value": "negative"}, {"name": "the answer = \"neutral\"", "rise": 1.0, "fall": null, "pointer": "", "value": "neutral"}]');
CREATE TABLE rollout_tallies (
	grammar TEXT NOT NULL, 
	release INTEGER NOT NULL, 
	counts JSON NOT NULL, 
	PRIMARY KEY (grammar, release)
);
CREATE TABLE rollout_units (
	grammar TEXT NOT NULL, 
	release INTEGER NOT NULL, 
	unit BIGINT NOT NULL, 
	seen BLOB NOT NULL, 
	PRIMARY KEY (grammar, release, unit)
);
CREATE TABLE served_versions (
	version TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	hash TEXT NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "served_versions" VALUES('sentiment@v1','2027-01-02 15:52:24.503538','36cd11393c9e4ca7','{"choice": ["positive", "negative"], "examples": [{"input": "Sturdy, quiet and easy to clean. I love it.", "output": "positive"}, {"input": "It broke on the second day.", "output": "negative"}], "instruction": "Give the sentiment of the review.", "max_tokens": 16}');
INSERT INTO "served_versions" VALUES('sentiment@v2','2027-01-02 15:52:24.504165','9035a3a945b63857','{"choice": ["positive", "negative", "neutral"], "examples": [{"input": "Sturdy, quiet and easy to clean. I love it.", "output": "positive"}, {"input": "It broke on the second day.", "output": "negative"}, {"input": "The box holds two cables and a manual.", "output": "neutral"}, {"input": "I bought it in March.", "output": "neutral"}], "instruction": "Give the sentiment of the review.", "max_tokens": 16}');
CREATE INDEX ix_ledger_reruns_rerun_id ON ledger_reruns (rerun_id);
CREATE INDEX ix_ledger_requests_time ON ledger_requests (time);
CREATE INDEX ix_ledger_requests_request_id ON ledger_requests (request_id);
CREATE INDEX ix_ledger_attempts_time ON ledger_attempts (time);
CREATE INDEX ix_ledger_attempts_request_id ON ledger_attempts (request_id);
CREATE INDEX ix_ledger_attempts_summary ON ledger_attempts (drill, label, repaired, delivered, retry, first_answer, last_answer, model, level, mode, task, prompt_version, schema_version, time, shape, finish_reason, result, prompt_tokens, completion_tokens, discarded_tokens, drafted_tokens, accepted_tokens, latency_ms);
CREATE INDEX ix_ledger_requests_summary ON ledger_requests (latency_ms, result, time, finish_reason, model, level, mode, task, prompt_version, schema_version);
CREATE INDEX ix_ledger_feedback_time ON ledger_feedback (time);
CREATE INDEX ix_rollout_assignments_time ON rollout_assignments (time);
CREATE INDEX ix_rollout_assignments_release ON rollout_assignments (grammar, release);
COMMIT;
