- id: history-1
  title: Turning Points
  card: true
  stories:
    - id: tesla
      half: dev
      topic: Nikola Tesla's life and his first company
      headline: Nikola Tesla
      shots:
        - {who: arthur, strap: true, passage: Nikola_Tesla/0}
        - {who: arthur, show: footage/clips/sintel_trailer.mp4@13, passage: Nikola_Tesla/1}
    - id: luther
      half: unseen
      topic: Martin Luther's writings and his translation of the Bible
      headline: Martin Luther
      shots:
        - {who: clare, strap: true, passage: Martin_Luther/0}
        - {who: clare, bed: music, show: footage/clips/sintel_excerpt.mp4@2, passage: Martin_Luther/2}
        - {who: clare, passage: Martin_Luther/4}
    - id: apollo
      half: dev
      topic: The Apollo 1 fire, and the restoring of Apollo 11's tapes
      shots:
        - {who: clare, show: people/astronauts_2.mp4@13, passage: Apollo_program/2}
        - {who: clare, show: people/astronauts_2.mp4@7, passage: Apollo_program/3}
        - {who: clare, bed: music, show: people/astronauts_2.mp4@1, passage: Apollo_program/4}
    - id: genghis
      half: unseen
      topic: Genghis Khan's marriage and the growth of the Mongol Empire
      shots:
        - {who: arthur, show: footage/clips/sintel_trailer.mp4@7, passage: Genghis_Khan/0}
        - {who: arthur, bed: music, show: footage/clips/sintel_trailer.mp4@38, passage: Genghis_Khan/3}
- id: break-2
  kind: adverts
  stories:
    - id: garden-centre
      half: dev
      topic: An advert for the spring sale at Thornton's garden centre
      shots:
        - who: man
          bed: music
          play: footage/clips/flower_timelapse.mp4@0
          say: Spring has sprung at Thornton's garden centre. This weekend only, every rose bush is half price.
        - who: man
          bed: music
          card: ["Thornton's Garden Centre", 18 Orchard Lane, Open 8am to 7pm]
          say: Bring the children, and they can plant a sunflower to take home. You'll find us just behind the railway station.
    - id: soup
      half: unseen
      topic: An advert for Granny Moss soup
      shots:
        - who: woman
          bed: music
          card: [Granny Moss Soups, 3 tins for £2.50, At all good grocers]
          say: >-
            Cold hands? Long day? Granny Moss has been simmering soup since 1924, and she's never
            been in a hurry. Now there's a new flavour, smoked pumpkin, with a third less salt.
            Granny Moss. A hug in a bowl.
- id: history-2
  title: Turning Points
  card: true
  stories:
    - id: scotland
      half: dev
      topic: The 1979 Scottish referendum, and the Scottish Parliament's committees
      headline: A parliament for Scotland
      shots:
        - {who: clare, passage: Scottish_Parliament/0}
        - {who: clare, passage: Scottish_Parliament/1}
    - id: steam
      half: unseen
      topic: How steam engines are heated, and a modern Swedish one
      headline: The age of steam
      shots:
        - {who: arthur, passage: Steam_engine/0}
        - {who: arthur, bed: noise, passage: Steam_engine/3}
    - id: doctor-who
      half: dev
      topic: Doctor Who, his companions and the series' music
      shots:
        - {who: clare, bed: music, show: people/astronauts_2.mp4@10, passage: Doctor_Who/0}
        - {who: clare, passage: Doctor_Who/3}
    - id: oxygen
      half: unseen
      topic: How liquid oxygen was first made, and how satellites use oxygen's bands
      headline: Oxygen
      shots:
        - {who: arthur, passage: Oxygen/1}
        - {who: arthur, passage: Oxygen/3}
    - id: oil
      half: unseen
      topic: The 1973 oil crisis in the United States
      headline: The oil shock
      shots:
        - {who: clare, show: footage/clips/tears_of_steel_opening.mp4@20, passage: 1973_oil_crisis/1}
        - {who: clare, passage: 1973_oil_crisis/2}
        - {who: clare, passage: 1973_oil_crisis/3}
