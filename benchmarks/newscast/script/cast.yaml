# Everyone here is fictional. `face` is a time in people/portraits_1.mp4.
mara: {name: Mara Whitlock, role: Newsreader, face: 1, voice: ljspeech, speed: 1.12}
owen: {name: Owen Bradley, role: Newsreader, face: 19, voice: john, pitch: 1.04}
tom: {name: Tom Fenwick, role: Transport correspondent, face: 70, voice: john, pitch: 1.1}
priya: {name: Priya Lawson, role: Reporter, face: 49, voice: ljspeech, pitch: 1.08, speed: 1.12}
helen: {name: Helen Marsh, role: Mayor of Port Ellery, face: 28, voice: cori, pitch: 0.95}
victor: {name: Victor Lang, role: Beekeeper, face: 13, voice: john, pitch: 0.86, speed: 0.95}
ruth: {name: Dr Ruth Palmer, role: Director of Westmere Hospital, face: 67, voice: ljspeech, pitch: 0.84, speed: 1.05}
colin: {name: Colin Drake, role: Union leader, face: 31, voice: john, pitch: 0.88}
nina: {name: Nina Foster, role: Weather, face: 64, voice: ljspeech, pitch: 1.04, speed: 1.15}
leo: {name: Leo Santos, role: Sport, face: 22, voice: john, pitch: 1.07, speed: 1.05}
grace: {name: Grace Holloway, role: Head coach of Ellery Rovers, face: 46, voice: ljspeech, pitch: 0.95, speed: 1.1}
felix: {name: Felix Moreno, role: Chef, face: 16, voice: john, pitch: 0.96}
june: {name: June Carver, role: Bicycle mechanic, face: 55, voice: ljspeech, speed: 1.1}
iris: {name: Iris Bell, role: Marathon winner, face: 37, voice: cori, pitch: 1.03}
arthur: {name: Arthur Quill, role: Historian, face: 34, voice: john}
clare: {name: Clare Donovan, role: Presenter, face: 61, voice: ljspeech, pitch: 0.9, speed: 1.08}
sam: {name: Samuel Oda, role: World Desk, face: 25, voice: john, pitch: 0.92}
walter: {name: Walter Finn, role: Former lighthouse keeper, face: 52, voice: john, pitch: 0.9, speed: 0.97}
sofia: {name: Sofia Grant, role: Founder of Second Step, face: 40, voice: ljspeech, pitch: 1.02, speed: 1.1}
# Heard, and never seen.
man: {name: A man, voice: john, pitch: 0.95, speed: 1.03}
woman: {name: A woman, voice: ljspeech, pitch: 1.03, speed: 1.12}
anna: {name: Anna, voice: ljspeech, pitch: 1.06, speed: 1.1}
daniel: {name: Daniel, voice: john, pitch: 1.02}
edith: {name: Edith, voice: ljspeech, pitch: 0.86}
inspector: {name: Inspector Reed, voice: john, pitch: 0.87}
