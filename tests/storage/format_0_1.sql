-- A database as version 0.1 writes it. Never edit it: later versions must open it whole.
BEGIN TRANSACTION;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    card INTEGER,
    outcome TEXT NOT NULL,
    cost TEXT NOT NULL,
    saved TEXT NOT NULL DEFAULT '0',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0,
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL DEFAULT ''
);
INSERT INTO "calls" VALUES(1,1799150400000,'compliance','openai:gpt-6-luna',1,'answered','0.0001829','0',329,300,4.25040243999319500289e-01,'You are the compliance officer on a crypto trading desk. Nam','{"explanation": "Nothing is due.", "bars": []}');
INSERT INTO "calls" VALUES(2,1799150400000,'analyst','openai:gpt-6-luna',1,'answered','0.0003336','0',1836,300,4.22545985999931872356e-01,'You are the technical analyst on a crypto swing-trading desk','{"pair": "SOL/USDT", "setup": "pullback", "trend": "up", "trend_strength": "moderate", "readings": ["RSI has reset", "ADX is rising"], "explanation": "Price held the average and closed back above it, with room to the next level.", "recommendation": "LONG", "confidence": 0.7}');
INSERT INTO "calls" VALUES(3,1799150400000,'strategist','openai:gpt-6-luna',1,'answered','0.0001902','0',402,300,2.26576699969882611185e-03,'You are the strategist on a crypto swing-trading desk. Turn ','{"pair": "SOL/USDT", "explanation": "The stop sits beyond the last swing, and the target is within the trend''s reach.", "bias": "long", "entry_low": 98.8825, "entry_high": 101.1175, "stop": 94.413, "target": 116.76}');
INSERT INTO "calls" VALUES(4,1799150400000,'risk','openai:gpt-6-luna',1,'answered','0.0001854','0',354,300,1.60840800072037382051e-03,'You are the risk officer on a crypto swing-trading desk, and','{"explanation": "The stop is outside normal noise and the book has room.", "warnings": ["Volume is below average"], "risk_level": "medium", "verdict": "approve", "size_factor": 1}');
INSERT INTO "calls" VALUES(5,1799150400000,'decision','openai:gpt-6-luna',1,'answered','0.0001867','0',367,300,1.40498400014621438458e-03,'You are the head trader on a crypto swing-trading desk. Open','{"explanation": "Trend and trigger agree, and the reward covers the risk.", "action": "OPEN_LONG", "confidence": 0.8}');
INSERT INTO "calls" VALUES(6,1799150400000,'reviewer','openai:gpt-6-luna',1,'answered','0.0001949','0',449,300,2.63477700082148658111e-03,'You review a crypto desk''s closed trades, and the trades tha','{"lessons": [{"lesson": "Skip pullbacks when volume is thin.", "kind": "entry", "trades": [1], "advice": "avoid", "coin": "any", "setup": "pullback", "regime": "any", "reading": "volume_ratio", "comparison": "below", "threshold": 0.8}]}');
INSERT INTO "calls" VALUES(7,1799150400000,'compliance','openai:gpt-6-luna',2,'cached','0','0.0001829',0,0,0.0,'You are the compliance officer on a crypto trading desk. Nam','{"explanation": "Nothing is due.", "bars": []}');
INSERT INTO "calls" VALUES(8,1799150400000,'analyst','openai:gpt-6-luna',2,'answered','0.0003356','0',1856,300,2.512244999707036186e-03,'You are the technical analyst on a crypto swing-trading desk','{"pair": "ETH/USDT", "setup": "pullback", "trend": "up", "trend_strength": "moderate", "readings": ["RSI has reset", "ADX is rising"], "explanation": "Price held the average and closed back above it, with room to the next level.", "recommendation": "LONG", "confidence": 0.7}');
INSERT INTO "calls" VALUES(9,1799150400000,'strategist','openai:gpt-6-luna',2,'answered','0.0001903','0',403,300,2.77538699992874171584e-03,'You are the strategist on a crypto swing-trading desk. Turn ','{"pair": "ETH/USDT", "explanation": "The stop sits beyond the last swing, and the target is within the trend''s reach.", "bias": "long", "entry_low": 2968.72, "entry_high": 3031.28, "stop": 2900.0, "target": 3200.0}');
INSERT INTO "calls" VALUES(10,1799150400000,'risk','openai:gpt-6-luna',2,'answered','0.0001871','0',371,300,1.97106900031940313056e-03,'You are the risk officer on a crypto swing-trading desk, and','{"explanation": "The stop is outside normal noise and the book has room.", "warnings": ["Volume is below average"], "risk_level": "medium", "verdict": "approve", "size_factor": 1}');
INSERT INTO "calls" VALUES(11,1799150400000,'decision','openai:gpt-6-luna',2,'answered','0.0001866','0',366,300,2.19951899998704902827e-03,'You are the head trader on a crypto swing-trading desk. Open','{"explanation": "Trend and trigger agree, and the reward covers the risk.", "action": "OPEN_LONG", "confidence": 0.8}');
INSERT INTO "calls" VALUES(12,1799150400000,'compliance','openai:gpt-6-luna',3,'cached','0','0.0001829',0,0,0.0,'You are the compliance officer on a crypto trading desk. Nam','{"explanation": "Nothing is due.", "bars": []}');
INSERT INTO "calls" VALUES(13,1799150400000,'analyst','openai:gpt-6-luna',3,'answered','0.0003354','0',1854,300,2.42732900005648843944e-03,'You are the technical analyst on a crypto swing-trading desk','{"pair": "BTC/USDT", "setup": "pullback", "trend": "up", "trend_strength": "moderate", "readings": ["RSI has reset", "ADX is rising"], "explanation": "Price held the average and closed back above it, with room to the next level.", "recommendation": "LONG", "confidence": 0.7}');
INSERT INTO "calls" VALUES(14,1799150400000,'strategist','openai:gpt-6-luna',3,'answered','0.0001903','0',403,300,1.74554200020793359726e-03,'You are the strategist on a crypto swing-trading desk. Turn ','{"pair": "BTC/USDT", "explanation": "The stop sits beyond the last swing, and the target is within the trend''s reach.", "bias": "long", "entry_low": 59374.5, "entry_high": 60625.5, "stop": 58000.0, "target": 66000.0}');
INSERT INTO "calls" VALUES(15,1799150400000,'risk','openai:gpt-6-luna',3,'answered','0.0001876','0',376,300,1.55295499916974222287e-03,'You are the risk officer on a crypto swing-trading desk, and','{"explanation": "The stop is outside normal noise and the book has room.", "warnings": ["Volume is below average"], "risk_level": "medium", "verdict": "approve", "size_factor": 1}');
INSERT INTO "calls" VALUES(16,1799150400000,'decision','openai:gpt-6-luna',3,'answered','0.0001866','0',366,300,1.41999700008454965427e-03,'You are the head trader on a crypto swing-trading desk. Open','{"explanation": "Trend and trigger agree, and the reward covers the risk.", "action": "OPEN_LONG", "confidence": 0.8}');
INSERT INTO "calls" VALUES(17,1799150700000,'compliance','openai:gpt-6-luna',4,'cached','0','0.0001829',0,0,0.0,'You are the compliance officer on a crypto trading desk. Nam','{"explanation": "Nothing is due.", "bars": []}');
INSERT INTO "calls" VALUES(18,1799150700000,'analyst','openai:gpt-6-luna',4,'cached','0','0.0003354',0,0,0.0,'You are the technical analyst on a crypto swing-trading desk','{"pair": "BTC/USDT", "setup": "pullback", "trend": "up", "trend_strength": "moderate", "readings": ["RSI has reset", "ADX is rising"], "explanation": "Price held the average and closed back above it, with room to the next level.", "recommendation": "LONG", "confidence": 0.7}');
INSERT INTO "calls" VALUES(19,1799150700000,'strategist','openai:gpt-6-luna',4,'cached','0','0.0001903',0,0,0.0,'You are the strategist on a crypto swing-trading desk. Turn ','{"pair": "BTC/USDT", "explanation": "The stop sits beyond the last swing, and the target is within the trend''s reach.", "bias": "long", "entry_low": 59374.5, "entry_high": 60625.5, "stop": 58000.0, "target": 66000.0}');
INSERT INTO "calls" VALUES(20,1799150700000,'risk','openai:gpt-6-luna',4,'cached','0','0.0001876',0,0,0.0,'You are the risk officer on a crypto swing-trading desk, and','{"explanation": "The stop is outside normal noise and the book has room.", "warnings": ["Volume is below average"], "risk_level": "medium", "verdict": "approve", "size_factor": 1}');
INSERT INTO "calls" VALUES(21,1799150700000,'decision','openai:gpt-6-luna',4,'cached','0','0.0001866',0,0,0.0,'You are the head trader on a crypto swing-trading desk. Open','{"explanation": "Trend and trigger agree, and the reward covers the risk.", "action": "OPEN_LONG", "confidence": 0.8}');
CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "cards" VALUES(1,'paper binance','SOL/USDT','approved',1799150400000,'{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"timeframe":"4h","origin":"signal","created_at":"2027-01-05T12:00:00Z","expires_at":"2027-01-05T13:00:00Z","price":"100.0","headline":"55-bar breakout in a daily uptrend","regime":"trending","readings":{"rsi":98.64,"macd_hist_atr":0.08,"ema21_dist_atr":1.66,"ema50_dist_atr":2.31,"ema200_dist_atr":5.23,"band_position":1.5,"atr_pct":2.23,"volume_ratio":2.0,"adx":89.89,"cmf":0.1},"token":"d2287a67","state":"approved","idea":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","setup":"breakout","entry":"100.000","zone":["98.603","101.397"],"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null}},"plan":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","setup":"breakout","entry":"100.000","zone":["98.882","101.118"],"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null}},"share":"1.0","ticket":{"quantity":"3.32","limit_price":"100.100","cost":"332.33200","loss":"19.68582380","gain":"54.39554068","bound_by":"position size","open_risk_after":"0.0196858238","secured":"24.6161654644"},"denial":null,"opinions":[{"agent":"analyst","stance":"for","verdict":"LONG, pullback, moderate up trend","detail":"Price held the average and closed back above it, with room to the next level. (RSI has reset; ADX is rising)","warnings":[],"confidence":0.7,"model":"openai:gpt-6-luna","cost":"0.0003336"},{"agent":"strategist","stance":"for","verdict":"long","detail":"The stop sits beyond the last swing, and the target is within the trend''s reach.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001902"},{"agent":"risk","stance":"for","verdict":"approved, medium","detail":"The stop is outside normal noise and the book has room.","warnings":["Volume is below average"],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001854"},{"agent":"compliance","stance":"for","verdict":"no bar known","detail":"Nothing is due.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001829"},{"agent":"decision","stance":"for","verdict":"OPEN LONG","detail":"Trend and trigger agree, and the reward covers the risk.","warnings":[],"confidence":0.8,"model":"openai:gpt-6-luna","cost":"0.0001867"}],"calendar_unknown":"its feed is off","edited":false,"decided_at":"2027-01-05T12:00:00Z","decided_by":"owner","message_id":1,"posted_at":"2027-01-05T12:00:00Z","stop_message":null}');
INSERT INTO "cards" VALUES(2,'paper binance','ETH/USDT','approved',1799150400000,'{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"timeframe":"4h","origin":"owner","created_at":"2027-01-05T12:00:00Z","expires_at":"2027-01-05T13:00:00Z","price":"3000.0","headline":"Your own idea","regime":"trending","readings":{"rsi":96.07,"macd_hist_atr":-0.0,"ema21_dist_atr":0.52,"ema50_dist_atr":1.17,"ema200_dist_atr":4.35,"band_position":1.05,"atr_pct":2.09,"volume_ratio":1.0,"adx":89.94,"cmf":0.05},"token":"9570470a","state":"approved","idea":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"3000.00","zone":["2975.00","3025.00"],"exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null}},"plan":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"3000.00","zone":["2975.00","3025.00"],"exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null}},"share":"1.0","ticket":{"quantity":"0.1085","limit_price":"3003.00","cost":"325.825500","loss":"11.973143175","gain":"20.528048100","bound_by":"position size","open_risk_after":"0.01222855026505840223609299285","secured":null},"denial":null,"opinions":[{"agent":"analyst","stance":"for","verdict":"LONG, pullback, moderate up trend","detail":"Price held the average and closed back above it, with room to the next level. (RSI has reset; ADX is rising)","warnings":[],"confidence":0.7,"model":"openai:gpt-6-luna","cost":"0.0003356"},{"agent":"strategist","stance":"for","verdict":"long","detail":"The stop sits beyond the last swing, and the target is within the trend''s reach.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001903"},{"agent":"risk","stance":"for","verdict":"approved, medium","detail":"The stop is outside normal noise and the book has room.","warnings":["Volume is below average"],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001871"},{"agent":"compliance","stance":"for","verdict":"no bar known","detail":"Nothing is due.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"decision","stance":"for","verdict":"OPEN LONG","detail":"Trend and trigger agree, and the reward covers the risk.","warnings":[],"confidence":0.8,"model":"openai:gpt-6-luna","cost":"0.0001866"}],"calendar_unknown":"its feed is off","edited":false,"decided_at":"2027-01-05T12:00:00Z","decided_by":"owner","message_id":5,"posted_at":"2027-01-05T12:00:00Z","stop_message":null}');
INSERT INTO "cards" VALUES(3,'paper binance','BTC/USDT','vetoed',1799150400000,'{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"timeframe":"4h","origin":"owner","created_at":"2027-01-05T12:00:00Z","expires_at":"2027-01-05T13:00:00Z","price":"60000.0","headline":"Your own idea","regime":"trending","readings":{"rsi":96.07,"macd_hist_atr":-0.0,"ema21_dist_atr":0.52,"ema50_dist_atr":1.17,"ema200_dist_atr":4.35,"band_position":1.05,"atr_pct":2.09,"volume_ratio":1.0,"adx":89.94,"cmf":0.05},"token":"01fce354","state":"vetoed","idea":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"60000.00","zone":["59500.00","60500.00"],"exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null}},"plan":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"60000.00","zone":["59500.00","60500.00"],"exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null}},"share":"1.0","ticket":{"quantity":"0.00542","limit_price":"60060.00","cost":"325.5252000","loss":"11.9621080200","gain":"31.3328736600","bound_by":"position size","open_risk_after":"0.02430368082555505753448290980","secured":null},"denial":{"rule":"owner","reason":"You vetoed it"},"opinions":[{"agent":"analyst","stance":"for","verdict":"LONG, pullback, moderate up trend","detail":"Price held the average and closed back above it, with room to the next level. (RSI has reset; ADX is rising)","warnings":[],"confidence":0.7,"model":"openai:gpt-6-luna","cost":"0.0003354"},{"agent":"strategist","stance":"for","verdict":"long","detail":"The stop sits beyond the last swing, and the target is within the trend''s reach.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001903"},{"agent":"risk","stance":"for","verdict":"approved, medium","detail":"The stop is outside normal noise and the book has room.","warnings":["Volume is below average"],"confidence":null,"model":"openai:gpt-6-luna","cost":"0.0001876"},{"agent":"compliance","stance":"for","verdict":"no bar known","detail":"Nothing is due.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"decision","stance":"for","verdict":"OPEN LONG","detail":"Trend and trigger agree, and the reward covers the risk.","warnings":[],"confidence":0.8,"model":"openai:gpt-6-luna","cost":"0.0001866"}],"calendar_unknown":"its feed is off","edited":false,"decided_at":"2027-01-05T12:00:00Z","decided_by":"owner","message_id":7,"posted_at":"2027-01-05T12:00:00Z","stop_message":null}');
INSERT INTO "cards" VALUES(4,'paper binance','BTC/USDT','pending',1799150700000,'{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"timeframe":"4h","origin":"owner","created_at":"2027-01-05T12:05:00Z","expires_at":"2027-01-05T13:05:00Z","price":"60000.0","headline":"Your own idea","regime":"trending","readings":{"rsi":96.07,"macd_hist_atr":-0.0,"ema21_dist_atr":0.52,"ema50_dist_atr":1.17,"ema200_dist_atr":4.35,"band_position":1.05,"atr_pct":2.09,"volume_ratio":1.0,"adx":89.94,"cmf":0.05},"token":"264a7e30","state":"pending","idea":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"60000.00","zone":["59500.00","60500.00"],"exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null}},"plan":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"60000.00","zone":["59500.00","60500.00"],"exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null}},"share":"1.0","ticket":{"quantity":"0.00542","limit_price":"60060.00","cost":"325.5252000","loss":"11.9621080200","gain":"31.3328736600","bound_by":"position size","open_risk_after":"0.02430368082555505753448290980","secured":null},"denial":null,"opinions":[{"agent":"analyst","stance":"for","verdict":"LONG, pullback, moderate up trend","detail":"Price held the average and closed back above it, with room to the next level. (RSI has reset; ADX is rising)","warnings":[],"confidence":0.7,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"strategist","stance":"for","verdict":"long","detail":"The stop sits beyond the last swing, and the target is within the trend''s reach.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"risk","stance":"for","verdict":"approved, medium","detail":"The stop is outside normal noise and the book has room.","warnings":["Volume is below average"],"confidence":null,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"compliance","stance":"for","verdict":"no bar known","detail":"Nothing is due.","warnings":[],"confidence":null,"model":"openai:gpt-6-luna","cost":"0"},{"agent":"decision","stance":"for","verdict":"OPEN LONG","detail":"Trend and trigger agree, and the reward covers the risk.","warnings":[],"confidence":0.8,"model":"openai:gpt-6-luna","cost":"0"}],"calendar_unknown":"its feed is off","edited":false,"decided_at":null,"decided_by":"","message_id":9,"posted_at":"2027-01-05T12:05:00Z","stop_message":null}');
CREATE TABLE chances (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    card INTEGER UNIQUE REFERENCES cards,
    pair TEXT NOT NULL,
    at INTEGER NOT NULL,
    missed INTEGER NOT NULL,
    body TEXT NOT NULL,
    running TEXT
);
INSERT INTO "chances" VALUES(1,'paper binance',1,'SOL/USDT',1799150400000,0,'{"at":"2027-01-05T12:00:00Z","pair":"SOL/USDT","circumstances":{"coin":"SOL","regime":"trending","setup":"breakout","readings":{"rsi":98.64,"macd_hist_atr":0.08,"ema21_dist_atr":1.66,"ema50_dist_atr":2.31,"ema200_dist_atr":5.23,"band_position":1.5,"atr_pct":2.23,"volume_ratio":2.0,"adx":89.89,"cmf":0.1}},"stopped_by":"","card":1,"passed_by":["analyst","compliance","strategist","risk","decision","owner"],"offered":true,"own":false,"share":"1.0","confidence":0.8,"model":"openai:gpt-6-luna","signal":"running","plan":"running"}','[{"fills":["signal"],"outcome":{"plan":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","setup":"breakout","entry":"100.000","zone":["98.603","101.397"],"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null}},"instrument":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"tick":"0.001","step":"0.01","min_quantity":"0.01","min_value":"5","fee":"0.001","max_quantity":null},"opened_at":"2027-01-05T12:00:00Z","until":"2027-01-05T12:00:00Z","entry":"100.050","quantity":"10000.00","held":"10000.00","exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null},"proceeds":"0","reason":""},"stake":"19.68582380"},{"fills":["plan"],"outcome":{"plan":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","setup":"breakout","entry":"100.000","zone":["98.882","101.118"],"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null}},"instrument":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"tick":"0.001","step":"0.01","min_quantity":"0.01","min_value":"5","fee":"0.001","max_quantity":null},"opened_at":"2027-01-05T12:00:00Z","until":"2027-01-05T12:00:00Z","entry":"100.050","quantity":"10000.00","held":"10000.00","exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null},"proceeds":"0","reason":""},"stake":"19.68582380"}]');
INSERT INTO "chances" VALUES(2,'paper binance',2,'ETH/USDT',1799150400000,0,'{"at":"2027-01-05T12:00:00Z","pair":"ETH/USDT","circumstances":{"coin":"ETH","regime":"trending","setup":"owner","readings":{"rsi":96.07,"macd_hist_atr":-0.0,"ema21_dist_atr":0.52,"ema50_dist_atr":1.17,"ema200_dist_atr":4.35,"band_position":1.05,"atr_pct":2.09,"volume_ratio":1.0,"adx":89.94,"cmf":0.05}},"stopped_by":"","card":2,"passed_by":["analyst","compliance","strategist","risk","decision","owner"],"offered":true,"own":true,"share":"1.0","confidence":0.8,"model":"openai:gpt-6-luna","signal":null,"plan":"running"}','[{"fills":["plan"],"outcome":{"plan":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"3000.00","zone":["2975.00","3025.00"],"exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null}},"instrument":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"tick":"0.01","step":"0.0001","min_quantity":"0.0001","min_value":"5","fee":"0.001","max_quantity":null},"opened_at":"2027-01-05T12:00:00Z","until":"2027-01-05T12:00:00Z","entry":"3001.50","quantity":"333.3333","held":"333.3333","exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null},"proceeds":"0","reason":""},"stake":"12.226951740"}]');
INSERT INTO "chances" VALUES(3,'paper binance',3,'BTC/USDT',1799150400000,1,'{"at":"2027-01-05T12:00:00Z","pair":"BTC/USDT","circumstances":{"coin":"BTC","regime":"trending","setup":"owner","readings":{"rsi":96.07,"macd_hist_atr":-0.0,"ema21_dist_atr":0.52,"ema50_dist_atr":1.17,"ema200_dist_atr":4.35,"band_position":1.05,"atr_pct":2.09,"volume_ratio":1.0,"adx":89.94,"cmf":0.05}},"stopped_by":"owner","card":3,"passed_by":["analyst","compliance","strategist","risk","decision"],"offered":true,"own":true,"share":"1.0","confidence":0.8,"model":"openai:gpt-6-luna","signal":null,"plan":"running"}','[{"fills":["plan"],"outcome":{"plan":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"60000.00","zone":["59500.00","60500.00"],"exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null}},"instrument":{"pair":{"base":"BTC","quote":"USDT","perpetual":false},"tick":"0.01","step":"0.00001","min_quantity":"0.00001","min_value":"5","fee":"0.001","max_quantity":null},"opened_at":"2027-01-05T12:00:00Z","until":"2027-01-05T12:00:00Z","entry":"60030.00","quantity":"16.66666","held":"16.66666","exits":{"stop":"58000.00","target":"66000.00","take":"1","trail":null,"trailing":false,"deadline":null},"proceeds":"0","reason":""},"stake":"12.2269517400"}]');
CREATE TABLE controls (
    account TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (account, name)
);
INSERT INTO "controls" VALUES('paper binance','chat','111');
INSERT INTO "controls" VALUES('paper binance','chat since','1799150400000');
INSERT INTO "controls" VALUES('paper binance','breakers follow 2','');
INSERT INTO "controls" VALUES('paper binance','breakers','{"capital":"1000","equity":"978.137370040","dawn":"1000","opening":"1000","peak":"1000","midnight":"2027-01-06T05:00:00Z","streak":1,"locks":[{"breaker":"cooldown","reason":"SOL/USDT rests after its exit","until":"2027-01-05T20:00:00Z","pair":{"base":"SOL","quote":"USDT","perpetual":false}}]}');
INSERT INTO "controls" VALUES('','disabled.sentiment','yes');
CREATE TABLE filings (
    ticker TEXT NOT NULL,
    accession TEXT NOT NULL,
    filed TEXT NOT NULL,  -- EDGAR's date, as 2025-10-14
    sentiment REAL,  -- of an 8-K that a model has read
    bought TEXT NOT NULL,  -- a Form 4's purchases and sales, in USD
    sold TEXT NOT NULL,
    planned INTEGER NOT NULL,
    PRIMARY KEY (ticker, accession)
);
CREATE TABLE fills (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    trade_id TEXT NOT NULL,
    client_id TEXT NOT NULL REFERENCES orders (client_id),
    at INTEGER NOT NULL,
    quantity TEXT NOT NULL,
    price TEXT NOT NULL,
    fee TEXT NOT NULL,
    fee_coins TEXT NOT NULL,
    UNIQUE (account, pair, trade_id)
);
INSERT INTO "fills" VALUES(1,'paper binance','SOL/USDT','de5c0de5b8cbee64620cdc98de3def64','de5c0de5b8cbee64620cdc98de3def64',1799150400000,'3.32','100.050','0.33216600','0');
INSERT INTO "fills" VALUES(2,'paper binance','SOL/USDT','de5c0de58607d117ff2f31b3c84d4df9','de5c0de58607d117ff2f31b3c84d4df9',1799150400000,'3.32','93.953','0.31192396','0');
INSERT INTO "fills" VALUES(3,'paper binance','ETH/USDT','de5c0de54695d11596366d502da2cda1','de5c0de54695d11596366d502da2cda1',1799150400000,'0.1085','3001.50','0.325662750','0');
CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    card INTEGER,
    text TEXT NOT NULL
);
INSERT INTO "journal" VALUES(1,'paper binance',1799150400000,'card',1,'SOL/USDT pending: 55-bar breakout in a daily uptrend');
INSERT INTO "journal" VALUES(2,'paper binance',1799150400000,'card changed',1,'Approved by you');
INSERT INTO "journal" VALUES(3,'paper binance',1799150400000,'filled',1,'✅ Filled #1 SOL/USDT long
3.32 SOL at 100.05
Stop 94.413 · target 116.76');
INSERT INTO "journal" VALUES(4,'paper binance',1799150400000,'closed',1,'🛑 Stop hit: #1 SOL/USDT
-20.89 USDT · -1.06R after fees
100.05 → 93.953 in 0 s');
INSERT INTO "journal" VALUES(5,'paper binance',1799150400000,'lesson',1,'📓 Lesson 1, on probation
Skip pullbacks when volume is thin.');
INSERT INTO "journal" VALUES(6,'paper binance',1799150400000,'card',2,'ETH/USDT pending: Your own idea');
INSERT INTO "journal" VALUES(7,'paper binance',1799150400000,'card changed',2,'Approved by you');
INSERT INTO "journal" VALUES(8,'paper binance',1799150400000,'filled',2,'✅ Filled #2 ETH/USDT long
0.1085 ETH at 3001.5
Stop 2900 · target 3200');
INSERT INTO "journal" VALUES(9,'paper binance',1799150400000,'card',3,'BTC/USDT pending: Your own idea');
INSERT INTO "journal" VALUES(10,'paper binance',1799150400000,'card changed',3,'Vetoed: You vetoed it');
INSERT INTO "journal" VALUES(11,'paper binance',1799150700000,'switch',NULL,'sentiment disabled');
INSERT INTO "journal" VALUES(12,'paper binance',1799150700000,'card',4,'BTC/USDT pending: Your own idea');
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    retired INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "lessons" VALUES(1,0,'{"text":"Skip pullbacks when volume is thin.","kind":"entry","at":"2027-01-05T12:00:00Z","condition":{"coin":"","regime":"","setup":"pullback","reading":"volume_ratio","below":true,"threshold":0.8},"claim":-1,"cites":[1],"status":"on probation","pinned":false,"evidence":{"count":0,"mean":0.0,"margin":null}}');
CREATE TABLE loose_ends (position INTEGER PRIMARY KEY REFERENCES positions);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    client_id TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL REFERENCES positions,
    body TEXT NOT NULL
);
INSERT INTO "orders" VALUES(1,'de5c0de5b8cbee64620cdc98de3def64',1,'{"client_id":"de5c0de5b8cbee64620cdc98de3def64","pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","role":"entry","quantity":"3.32","price":"100.100","created_at":"2027-01-05T12:00:00Z","state":"filled","exchange_id":"de5c0de5b8cbee64620cdc98de3def64","reported":"3.32","note":"","missing_since":null,"rested":false,"withdrawn":false,"cancelling":false}');
INSERT INTO "orders" VALUES(2,'de5c0de58607d117ff2f31b3c84d4df9',1,'{"client_id":"de5c0de58607d117ff2f31b3c84d4df9","pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","role":"stop","quantity":"3.32","price":"94.413","created_at":"2027-01-05T12:00:00Z","state":"filled","exchange_id":"de5c0de58607d117ff2f31b3c84d4df9","reported":"3.32","note":"","missing_since":null,"rested":true,"withdrawn":false,"cancelling":false}');
INSERT INTO "orders" VALUES(3,'de5c0de54695d11596366d502da2cda1',2,'{"client_id":"de5c0de54695d11596366d502da2cda1","pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","role":"entry","quantity":"0.1085","price":"3003.00","created_at":"2027-01-05T12:00:00Z","state":"filled","exchange_id":"de5c0de54695d11596366d502da2cda1","reported":"0.1085","note":"","missing_since":null,"rested":false,"withdrawn":false,"cancelling":false}');
INSERT INTO "orders" VALUES(4,'de5c0de59cdacd8e5b1a7b9221494579',2,'{"client_id":"de5c0de59cdacd8e5b1a7b9221494579","pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","role":"stop","quantity":"0.1085","price":"2900.00","created_at":"2027-01-05T12:00:00Z","state":"open","exchange_id":"de5c0de59cdacd8e5b1a7b9221494579","reported":"0","note":"","missing_since":null,"rested":true,"withdrawn":false,"cancelling":false}');
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    card INTEGER,
    text TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    picture BLOB,
    buttons TEXT NOT NULL DEFAULT '[]',
    failures INTEGER NOT NULL DEFAULT 0  -- while Telegram was otherwise answering
);
CREATE TABLE past_scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, at, pair)
) WITHOUT ROWID;
INSERT INTO "past_scans" VALUES('paper binance','BTC/USDT',1799150400000,1799150400000,'no signal','A breakout needs a close above 60460 (+0.8%). A pullback needs a first touch of EMA 21, not a second');
INSERT INTO "past_scans" VALUES('paper binance','ETH/USDT',1799150400000,1799150400000,'no signal','A breakout needs a close above 3023 (+0.8%). A pullback needs a first touch of EMA 21, not a second');
INSERT INTO "past_scans" VALUES('paper binance','SOL/USDT',1799150400000,1799150400000,'card','Card #1');
CREATE TABLE positions (
    id INTEGER PRIMARY KEY REFERENCES cards,
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    stage TEXT NOT NULL,
    closed_at INTEGER,
    result TEXT,
    body TEXT NOT NULL
);
INSERT INTO "positions" VALUES(1,'paper binance','SOL/USDT','closed',1799150400000,'-20.88612996','{"id":1,"plan":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"side":"long","setup":"breakout","entry":"100.0","zone":["98.882","101.118"],"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null}},"ticket":{"quantity":"3.32","limit_price":"100.100","cost":"332.33200","loss":"19.68582380","gain":"54.39554068","bound_by":"the card","open_risk_after":"0.0196858238","secured":"24.6161654644"},"instrument":{"pair":{"base":"SOL","quote":"USDT","perpetual":false},"tick":"0.001","step":"0.01","min_quantity":"0.01","min_value":"5","fee":"0.001","max_quantity":null},"exits":{"stop":"94.413","target":"116.760","take":"0.33","trail":"13.408","trailing":false,"deadline":null},"opened_at":"2027-01-05T12:00:00Z","stage":"closed","closed_at":"2027-01-05T12:00:00Z","keep":null,"reason":"stop","breached_at":null,"bare_since":null,"alarmed":false,"stalled":false,"untradable":false,"estimated":false,"doubt":null,"recheck":false,"left_at":null,"funded_until":null,"funding":"0"}');
INSERT INTO "positions" VALUES(2,'paper binance','ETH/USDT','open',NULL,NULL,'{"id":2,"plan":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"side":"long","setup":"owner","entry":"3000.0","zone":["2975.00","3025.00"],"exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null}},"ticket":{"quantity":"0.1085","limit_price":"3003.00","cost":"325.825500","loss":"11.973143175","gain":"20.528048100","bound_by":"the card","open_risk_after":"0.01222855026505840223609299285","secured":null},"instrument":{"pair":{"base":"ETH","quote":"USDT","perpetual":false},"tick":"0.01","step":"0.0001","min_quantity":"0.0001","min_value":"5","fee":"0.001","max_quantity":null},"exits":{"stop":"2900.00","target":"3200.00","take":"1","trail":null,"trailing":false,"deadline":null},"opened_at":"2027-01-05T12:00:00Z","stage":"open","closed_at":null,"keep":null,"reason":"","breached_at":null,"bare_since":null,"alarmed":false,"stalled":false,"untradable":false,"estimated":false,"doubt":null,"recheck":false,"left_at":null,"funded_until":null,"funding":"0"}');
CREATE TABLE replies (
    key TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    cost TEXT NOT NULL,
    answer TEXT NOT NULL
);
CREATE TABLE scans (
    account TEXT NOT NULL,
    pair TEXT NOT NULL,
    candle INTEGER NOT NULL,
    at INTEGER NOT NULL,
    gate TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (account, pair)
);
INSERT INTO "scans" VALUES('paper binance','BTC/USDT',1799150400000,1799150400000,'no signal','A breakout needs a close above 60460 (+0.8%). A pullback needs a first touch of EMA 21, not a second');
INSERT INTO "scans" VALUES('paper binance','ETH/USDT',1799150400000,1799150400000,'no signal','A breakout needs a close above 3023 (+0.8%). A pullback needs a first touch of EMA 21, not a second');
INSERT INTO "scans" VALUES('paper binance','SOL/USDT',1799150400000,1799150400000,'card','Card #1');
CREATE TABLE to_review (
    card INTEGER PRIMARY KEY REFERENCES cards,
    account TEXT NOT NULL,
    traded INTEGER NOT NULL
);
CREATE TABLE trades (
    account TEXT NOT NULL,
    closed_at INTEGER NOT NULL,
    id INTEGER NOT NULL UNIQUE REFERENCES positions,
    opened_at INTEGER NOT NULL,
    pair TEXT NOT NULL,
    currency TEXT NOT NULL,
    side TEXT NOT NULL,
    setup TEXT NOT NULL,
    reason TEXT NOT NULL,
    quantity TEXT NOT NULL,
    entry TEXT NOT NULL,
    exit TEXT NOT NULL,
    fees TEXT NOT NULL,
    funding TEXT NOT NULL,
    dust TEXT NOT NULL,
    result TEXT NOT NULL,
    r_multiple TEXT NOT NULL,
    estimated INTEGER NOT NULL,
    PRIMARY KEY (account, closed_at, id)
) WITHOUT ROWID;
INSERT INTO "trades" VALUES('paper binance',1799150400000,1,1799150400000,'SOL/USDT','USDT','long','breakout','stop','3.32','100.05','93.953','0.64408996','0','0','-20.88612996','-1.0610',0);
CREATE TABLE uses (name TEXT NOT NULL, at INTEGER NOT NULL);
INSERT INTO "uses" VALUES('analysis',1799150400000);
INSERT INTO "uses" VALUES('analysis',1799150400000);
INSERT INTO "uses" VALUES('analysis',1799150400000);
INSERT INTO "uses" VALUES('analysis',1799150700000);
CREATE INDEX cards_by_state ON cards (account, state);
CREATE INDEX cards_by_pair ON cards (account, pair, id);
CREATE INDEX positions_by_stage ON positions (account, stage, closed_at);
CREATE INDEX orders_by_position ON orders (position);
CREATE INDEX fills_by_order ON fills (client_id);
CREATE INDEX journal_by_card ON journal (card);
CREATE INDEX calls_by_time ON calls (at, agent, model, cost, saved);
CREATE INDEX calls_by_card ON calls (card);
CREATE INDEX chances_by_time ON chances (account, at);
CREATE INDEX chances_running ON chances (account) WHERE running IS NOT NULL;
CREATE TRIGGER review_closed_position AFTER UPDATE OF stage ON positions
WHEN new.stage = 'closed' AND old.stage != 'closed'
BEGIN
    INSERT OR REPLACE INTO to_review VALUES (new.id, new.account, 1);
END;
CREATE TRIGGER review_missed_chance AFTER UPDATE OF running ON chances
WHEN new.running IS NULL AND new.missed AND new.card IS NOT NULL
BEGIN
    INSERT OR IGNORE INTO to_review VALUES (new.card, new.account, 0);
END;
CREATE INDEX lessons_by_status ON lessons (retired);
CREATE INDEX calls_by_bill ON calls (at, card, cost);
CREATE INDEX cards_by_age ON cards (account, created_at);
CREATE TRIGGER keep_past_scans BEFORE INSERT ON scans
WHEN NOT EXISTS (
    SELECT 1 FROM scans
    WHERE (account, pair, candle, gate) = (new.account, new.pair, new.candle, new.gate)
)
BEGIN
    INSERT OR REPLACE INTO past_scans VALUES (new.account, new.pair, new.candle, new.at, new.gate, new.reason);
    DELETE FROM past_scans WHERE account = new.account AND at < new.at - 30 * 86400000;
END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('cards',4);
INSERT INTO "sqlite_sequence" VALUES('outbox',11);
COMMIT;
PRAGMA user_version=4;
