- id: world-1
  title: World Desk
  card: true
  stories:
    - id: warsaw
      half: dev
      topic: Warsaw's football club Polonia, and its stock exchange
      headline: Letter from Warsaw
      shots:
        - {who: sam, strap: true, passage: Warsaw/1}
        - {who: sam, bed: noise, passage: Warsaw/4}
    - id: amazon
      half: unseen
      topic: Deforestation and drought in the Amazon rainforest
      shots:
        - {who: sam, bed: music, play: footage/clips/butterfly.mp4@0, passage: Amazon_rainforest/2}
        - {who: sam, passage: Amazon_rainforest/4}
    - id: kenya
      half: dev
      topic: Kenya's coalition of 2008, and Obama's visit
      headline: Kenya shares power
      shots:
        - {who: sam, passage: Kenya/1}
        - {who: sam, bed: noise, passage: Kenya/2}
    - id: jacksonville
      half: unseen
      topic: The size and growth of Jacksonville, Florida
      headline: A city that spread
      shots:
        - {who: clare, bed: noise, passage: "Jacksonville,_Florida/0"}
        - {who: clare, passage: "Jacksonville,_Florida/3"}
    - id: harvard
      half: dev
      topic: Protests at Harvard over South Africa, and its admissions
      shots:
        - {who: clare, show: people/astronauts_2.mp4@4, passage: Harvard_University/2}
        - {who: clare, passage: Harvard_University/3}
    - id: victoria
      half: unseen
      topic: The parties, constitution and car factories of Victoria, Australia
      headline: The state of Victoria
      shots:
        - {who: sam, passage: Victoria_(Australia)/0}
        - {who: sam, passage: Victoria_(Australia)/1}
        - {who: sam, bed: noise, passage: Victoria_(Australia)/2}
    - id: teachers
      half: dev
      topic: Teachers and their work
      headline: At the chalkface
      shots:
        - {who: clare, passage: Teacher/0}
        - {who: clare, passage: Teacher/1}
        - {who: clare, passage: Teacher/3}
    - id: rhine
      half: unseen
      topic: The river Rhine
      headline: Along the Rhine
      shots:
        - {who: sam, passage: Rhine/1}
        - {who: sam, bed: music, passage: Rhine/3}
- id: break-4
  kind: adverts
  stories:
    - id: holiday
      half: unseen
      topic: An advert for Bluefin cruises
      shots:
        - who: woman
          bed: music
          card: [Bluefin Cruises, 7 nights from £899, Brochure code WAVE]
          say: >-
            Imagine waking up somewhere new, every single morning. Bluefin takes you to Iceland on
            a ship with only 200 guests. Every cabin has a balcony, and children under ten travel
            free. Bluefin. Go a little further.
    - id: dog-home
      half: dev
      topic: An appeal for the Stennick dogs' home
      shots:
        - who: man
          card: [Stennick Dogs Home, Text PAWS to 70999]
          say: >-
            This winter, we took in more abandoned dogs than ever before. Just £3 a month buys a
            warm bed and a full bowl. We never put a healthy animal down. Please, give what you can.
# A turn is a start and an end in the recording, and the number of its last word in the transcript.
- id: languages
  title: Language Corner
  card: true
  stories:
    - id: german-1
      half: dev
      topic: Unrelated sentences in German, on Hong Kong, a predator, a film, survivors and a cave
      shots:
        - card: [Deutsch, Teil 1]
          recording: people/sentences_de.opus
          turns: [[4.2, 14.0, 17], [20.1, 26.9, 38], [30.3, 41.1, 61], [42.1, 60.6, 92], [63.5, 69.8, 113]]
    - id: spanish-1
      half: unseen
      topic: Unrelated sentences in Spanish, on travel, blogs, a funeral, the Earth and a race
      shots:
        - card: [Español, Parte 1]
          recording: people/sentences_es.opus
          turns: [[1.9, 12.1, 28], [14.4, 33.1, 79], [36.5, 43.2, 101], [45.7, 50.6, 116], [55.0, 60.7, 130]]
    - id: german-2
      half: unseen
      topic: Unrelated sentences in German, on a dammed river, blogs and lying
      shots:
        - card: [Deutsch, Teil 2]
          recording: people/sentences_de.opus
          first_word: 114
          turns: [[71.2, 82.9, 129], [87.4, 100.0, 163], [104.9, 112.8, 181], [118.3, 128.2, 199], [128.8, 152.9, 243]]
    - id: spanish-2
      half: dev
      topic: Unrelated sentences in Spanish, on writing, wrestlers, storms and civilisation
      shots:
        - card: [Español, Parte 2]
          recording: people/sentences_es.opus
          first_word: 131
          turns: [[64.5, 72.1, 153], [73.5, 77.3, 162], [80.1, 87.0, 186], [89.9, 98.0, 204], [100.8, 111.6, 234]]
